#!/usr/bin/env bats
# A review that a person can read: what leads, what is folded, and the user's own viewers.
# shellcheck disable=SC2016 # the scripts are for other shells

load helpers

# on_terminal COMMAND [VARIABLE...]
on_terminal() {
    as_user PAGER= NO_COLOR=1 "${@:2}" script -qec "$1" /dev/null </dev/null | tr -d '\r'
}

summary_of() {
    as_user agentuser run --name job -- sh -ec "$1" 2>&1 | sed '/Landlock/d; s/^agentuser: //' |
        without_ids
}

without_ids() {
    sed -E 's/\b[0-9a-f]{7}\b/ID/'
}

# The changed files that are neither ignored nor git's own.
sources() {
    as_user agentuser files --no-ignored --json "$@" |
        jq -r '.files[] | select(.type != "directory") | .path' | sed "s|^$PROJECT/||" |
        LC_ALL=C sort | paste -sd ' '
}

a_day_of_work() {
    user_sh 'printf "node_modules\n*.o\n" >.gitignore; seq 3 >src.js; seq 2 >old.js'
    make_repository
    user_sh 'git branch -m main; git branch stale'
    summary_of 'mkdir node_modules lib; for i in $(seq 30); do echo $i >node_modules/$i.js; : >$i.o; done
        sed -i 1d src.js; seq 4 5 >>src.js; seq 7 >lib/new.js; rm old.js
        git add -A; git commit -qm "Add two"; git branch -qD stale
        git checkout -qb topic; git commit -q --allow-empty -m "$(printf "Odd \033]0;x")"; git tag v1'
}

@test "the summary leads with sources and their lines, then commits, then what is ignored" {
    run a_day_of_work
    assert_equal "$output" 'modified 1: src.js (+2 -1)
created 2: lib/ (+7)
deleted 1: old.js (-2)
git: main: 1 commit
git:   ID Add two
git: branch stale is deleted (it was at ID)
git: new branch topic: 1 commit
git:   ID Odd \x1b]0;x
git: HEAD is on topic
git: new tag v1
ignored: 1.o and 29 beside it (30 created)
ignored: node_modules/ (31 created)
to undo: agentuser revert job'
}

@test "files, diff and previews fold on a terminal, and pipes and JSON keep every file" {
    a_day_of_work
    run on_terminal 'agentuser files'
    assert_output_has $'src.js  +2 -1\ngit       main: 1 commit'
    assert_output_has 'ignored   node_modules/ (31 created)'
    assert_output_lacks .git/
    run on_terminal 'agentuser diff'
    assert_equal "${lines[1]}" 'created   lib/new.js  +7'
    assert_output_has '+++ b/src.js'
    assert_output_lacks node_modules/7.js
    for words in 'files --all' 'files -- node_modules' 'diff -- node_modules/7.js' 'files | cat' \
        'diff | cat' 'files --json' 'revert --dry-run | cat' 'revert --dry-run -- node_modules'; do
        run on_terminal "agentuser $words"
        assert_output_has node_modules/7.js
    done
    run on_terminal 'agentuser revert --yes'
    assert_output_has $'restore   old.js  +2\nrestore   src.js  +1 -2\ngit  '
    assert_output_has ' Add two'
    assert_output_has 'ignored   node_modules/ (31 to remove)'
    run on_terminal 'agentuser redo --dry-run'
    assert_output_has 'restore   src.js  +2 -1'
    assert_output_has 'ignored   node_modules/ (31 to bring back)'
}

@test "what is ignored is what git ignored, by every kind of rule" {
    user_sh 'mkdir -p a/b/c doc build ~/.config/git; echo "*.swp" >~/.config/git/ignore
        printf "\357\273\277*.log\r\n!keep.log\r\n/top\r\ndir/\r\n" >.gitignore
        printf "%s\n" "# x" "\#x" "doc/*.html  " "**/c/z" "build/*" "!build/x" "[pq].o" ./x . >>.gitignore
        printf "%s\n" "!*.log" /x "b/**/y" "!local" >a/.gitignore'
    make_repository
    user_sh 'echo local >>.git/info/exclude'
    agent_sh 'for d in . a a/b a/b/c doc build new new/dir new/c; do
        mkdir -p $d; (cd $d; touch n.log keep.log top x y z "#x" i.html p.o r.o s.swp local)
    done; touch a/dir'
    assert_equal "$(sources)" "$(as_user git ls-files -o --exclude-standard | LC_ALL=C sort | paste -sd ' ')"
}

@test "an agent cannot fold its work away by rules, the index, a rename or a repository" {
    user_sh 'mkdir src out; echo out/ >.gitignore; echo 1 | tee src/a src/moved out/tracked >out/junk; : >out/empty'
    make_repository
    user_sh 'git add -f out/tracked out/empty; git commit -qm tracked'
    agent_sh 'echo "*" | tee -a .gitignore .git/info/exclude >src/.gitignore
        git rm -q --cached src/a out/tracked out/empty; git init -q src; agentuser checkpoint
        echo 2 | tee src/a src/b out/tracked out/empty out/added >out/junk; mv src/moved out/
        git add -f out/added; mkdir node_modules; echo 2 | tee node_modules/x >src/.git/x.js'
    later='node_modules/x out/added out/empty out/moved out/tracked'
    assert_equal "$(sources)" ".git/info/exclude .gitignore $later src/.git/x.js src/.gitignore src/a src/b"
    assert_equal "$(sources --since 1)" "$later src/.git/x.js src/a src/b"
    assert_equal "$(sources --turn 2)" "$later src/.git/x.js src/a src/b"
}

@test "nor can a later context, but the user can" {
    user_sh 'echo out >.gitignore'
    make_repository
    as_user agentuser run --name first -- touch work.c
    agent_sh 'echo work.c >>.gitignore'
    assert_equal "$(sources first)" work.c
    user_sh 'echo work.c >>.git/info/exclude'
    assert_equal "$(sources first)" ''
}

@test "a guarded file is never folded" {
    user_sh 'mkdir out; printf "out\n.envrc\n" >.gitignore'
    make_repository
    agent_sh 'echo run | tee out/.envrc >out/junk'
    for command in files 'files --no-ignored' diff 'revert --dry-run'; do
        run on_terminal "agentuser $command"
        assert_output_has out/.envrc
        assert_output_lacks out/junk
    done
}

@test "a guarded name above the project does not keep it from folding" {
    user_sh 'mkdir -p .codex/tree; echo out >.codex/tree/.gitignore'
    cd .codex/tree
    run summary_of 'mkdir out; touch out/a'
    assert_output_has $'ignored: out/ (2 created)\nto undo'
    assert_output_lacks out/a
}

@test "a project that the agent makes folds what tools make, and nothing by the agent's rules" {
    run summary_of 'git init -qb main; echo index.js >.gitignore; echo 1 >index.js
        mkdir -p node_modules/a; echo 1 >node_modules/a/i.js; git add .gitignore
        git -c user.name=a -c user.email=a@b commit -qm Start'
    assert_output_has 'created 2: .gitignore (+1), index.js (+1)'
    assert_output_has $'git: new repository\ngit: new branch main: 1 commit\ngit:   ID Start'
    assert_output_has 'ignored: node_modules/ (3 created)'
}

@test "a repository's rules stop at a nested one, a linked work tree and where the run started" {
    user_sh 'git init -q ~; echo "*" >~/.gitignore'
    agent_sh 'touch plain'
    assert_equal "$(sources)" plain
    user_sh 'printf "inner\n*.c\n" >.gitignore; git init -q inner; echo "*.o" >inner/.gitignore'
    make_repository
    user_sh 'echo "*.h" >>.git/info/exclude; git worktree add -q linked'
    agent_sh 'touch a.c a.o inner/a.c inner/a.o linked/a.c linked/a.h linked/a.o'
    assert_equal "$(sources)" 'a.o inner/a.c linked/a.o'
}

@test "--exclude and --no-ignored work in a pipe and inside, and --tool not inside" {
    user_sh 'mkdir -p gen src/gen out; echo out >.gitignore'
    make_repository
    start_agent
    step 'echo 1 | tee gen/a src/gen/b src/c.lock src/d >out/e'
    assert_equal "$(sources --exclude gen --exclude '*.lock')" src/d
    assert_equal "$(sources --exclude ./gen/)" 'src/c.lock src/d src/gen/b'
    assert_equal "$(sources --exclude "$PROJECT/src")" gen/a
    run step 'agentuser diff --no-ignored --exclude gen --exclude "src/*.lock" | grep ^+++'
    assert_equal "$output" '+++ b/src/d'
    run step 'agentuser diff --tool "touch ~/ran" 2>&1'
    assert_output_has 'does not work inside'
    [[ ! -e $USER_HOME/ran ]]
}

@test "when the latest context changed nothing, the one that did is named" {
    as_user agentuser run --name did -- touch a
    as_user agentuser run --name idle -- true
    for command in files diff revert; do
        run as_user agentuser $command
        assert_output_has "(agentuser $command did)"
    done
    run as_user agentuser files idle
    assert_output_lacks did
}

@test "the pager is git's, but never a repository's or one that the agent wrote" {
    make_repository
    user_sh 'git config --global core.pager "sed s/^/global:/"; git config core.pager "sed s/^/local:/"'
    agent_sh 'mkdir bin; printf "#!/bin/sh\ntouch ~/ran\n" >bin/sed; chmod +x bin/sed'
    run on_terminal 'agentuser diff' "PATH=$PROJECT/bin:$USER_PATH"
    assert_output_has 'global:+++ b/bin/sed'
    [[ ! -e $USER_HOME/ran ]]
    run on_terminal 'agentuser diff' 'GIT_PAGER=sed s/^/variable:/'
    assert_output_has 'variable:+++ b/bin/sed'
}

@test "a diff tool gets both versions of each source, with escapes made harmless" {
    user_sh 'printf "a\r\n" >a.c; echo out >.gitignore'
    agent_sh 'printf "\tb\033]0;x\r\n" >>a.c; echo new >"$(printf "b\033.c")"; echo no >out; printf "\0" >z'
    run as_user agentuser diff --tool 'diff -u'
    assert_status 0
    assert_output_has $' a\r\n+\tb\\x1b]0;x\r\n'
    assert_output_has after-b_.c
    assert_output_has 'z is binary'
    assert_output_lacks $'\e'
    assert_output_lacks +no
    run as_user agentuser diff --tool no-such-tool
    assert_status 1
    assert_output_has 'must be on your PATH'
}

@test "the summary says where it stopped counting lines" {
    run summary_of 'mkdir many; for i in $(seq 510); do echo $i >many/$i; done; seq 300000 >big; printf "\0" >data'
    [[ $output =~ 'created 513: big, data (binary), many/ (+'[0-9]+' or more)' ]]
    run on_terminal 'agentuser files -- big'
    assert_output_has 'big  +300000'
}

@test "a review has the agent's lines from before the user's edit too, and a merge counts them" {
    user_sh 'seq 9 >f'
    agent_sh --name job 'sed -i 1s/.*/early/ f'
    user_sh 'sed -i 5s/.*/user/ f'
    run agent_sh --context job 'sed -i 9s/.*/late/ f'
    assert_equal "$(as_user agentuser diff | grep '^[-+][^-+]' | xargs)" '-1 +early -9 +late'
    assert_equal "$(on_terminal 'agentuser files')" 'modified  -       f  +2 -2  (you changed it in between)'
    assert_equal "$(on_terminal 'agentuser revert --merge --dry-run' | head -n 1)" 'merge     f  +2 -2'
    user_sh 'sed -i s/late/mine/ f'
    agent_sh --context job 'sed -i 7d f'
    assert_equal "$(as_user agentuser diff | grep '^[-+][^-+]' | xargs)" '-1 +early -7'
    as_user agentuser diff | grep -q '^# f: lacks'
}

@test "a file that is renamed and saved anew is one rename, and either name reverts it" {
    user_sh 'seq 30 >a; seq 40 >c'
    run summary_of 'sed -i 1s/.*/x/ a; mv a b; mv c d; sed -i 1d d'
    assert_equal "${lines[0]}" 'renamed 2: a -> b (+1 -1), c -> d (-1)'
    assert_equal "$(on_terminal 'agentuser diff -- b' | grep '^[-+][^-+]\|^rename ' | xargs)" \
        'rename from a rename to b -1 +x'
    as_user agentuser revert --yes -- b
    assert_equal "$(echo ./*) $(<a)" "./a ./d $(seq 30)"
}

@test "a terminal shows carriage returns only where line ends differ" {
    user_sh 'printf "a\r\nb\r\nc" | tee dos >mixed'
    agent_sh 'sed -i s/b/B/ dos; sed -i "2s/\r//" mixed'
    assert_equal "$(on_terminal 'agentuser diff' | grep '^[-+][^-+]' | paste -sd ' ')" '-b +B -b\x0d +b'
}
