#!/usr/bin/env bats
# Git inside is as the user has set it up, without the user's credentials.
# variants: auto basic

load helpers

# put NAME LINE...: a file of the user's, below the home. One that starts with #! is a program.
put() {
    user_sh 'mkdir -p "$(dirname ~/"$1")"; printf "%s\n" "${@:2}" >>~/"$1"
        [[ $2 != "#!"* ]] || chmod +x ~/"$1"' "$@"
}

# told [OPTION...] SCRIPT: as agent_sh, with the notices.
told() {
    as_user agentuser run "${@:1:$#-1}" -- bash -ec "${!#}"
}

@test "each kind of include holds inside as it does outside, in any repository and on any branch" {
    make_repository
    local kind
    for kind in plain dir case here branch remote never nested; do
        put conf/$kind '[seen]' "by = $kind"
    done
    put conf/dir '[includeIf "onbranch:fix/"]' 'path = nested'
    put .config/git/config '[seen]' 'by = xdg' 'flag' '[odd "a=b \"c\" \\d"]' 'name-2 = "x\ty # z"'
    put .gitconfig '[include]' 'path = conf/plain' 'path = missing' \
        '[includeIf "gitdir:~/project/.git"]' 'path = ~/conf/dir' \
        '[includeIf "gitdir/i:**/OTHER/"]' 'path = conf/case' \
        '[includeIf "gitdir:./project/other/"]' 'path = conf/here' \
        '[includeIf "onbranch:fix/*"]' 'path = conf/branch' \
        '[includeIf "hasconfig:remote.*.url:https://work.example/**"]' 'path = conf/remote' \
        '[includeIf "gitdir:~/elsewhere/"]' 'path = conf/never' '[seen]' 'by = last'
    local day='seen() { git "$@" config --get-all seen.by | xargs; }
        seen; git switch -qc fix/one; seen; git switch -q main; git branch -qd fix/one
        git init -q other; seen -C other
        git -C other remote add origin https://work.example/a/b; seen -C other; rm -rf other
        git config --bool seen.flag; git config --get-regexp ^odd'
    run user_sh "$day"
    assert_output_has $'xdg plain dir last\nxdg plain dir nested branch last\nxdg plain case here last'
    assert_output_has 'xdg plain case here remote last'
    assert_equal "$(agent_sh "$day")" "$output"
    [[ $LEVEL == basic ]] ||
        assert_equal "$(agent_sh 'agentuser run -q -- git config --get-all seen.by | xargs')" \
            'xdg plain dir last'
}

@test "GIT_CONFIG_GLOBAL and GIT_CONFIG_COUNT keep their rank" {
    make_repository
    put chosen '[a]' 'one = chosen' 'two = chosen' 'three = chosen'
    user_sh 'git config a.two own; git config a.three own'
    run as_user GIT_CONFIG_GLOBAL="$USER_HOME/chosen" GIT_CONFIG_COUNT=2 \
        GIT_CONFIG_KEY_0=HTTP.extraHeader GIT_CONFIG_VALUE_0='X: MARKED' \
        GIT_CONFIG_KEY_1=A.Three GIT_CONFIG_VALUE_1=variable agentuser run -q -- sh -c \
        'for key in a.one a.two a.three user.name; do git config $key; done; env | grep MARKED'
    assert_output_has $'chosen\nown\nvariable'
    assert_output_lacks tester
    assert_output_lacks MARKED
}

@test "global hooks run, through links too, and cannot be changed" {
    make_repository
    put dotfiles/scan '#!/bin/sh' 'if git diff --cached | grep -q LEAK; then echo found; exit 1; fi'
    put dotfiles/diary private
    put dotfiles/hooks/commit-msg '#!/bin/sh' 'echo checked >>"$1"'
    user_sh 'ln -s ../scan ~/dotfiles/hooks/pre-commit; ln -s dotfiles/hooks ~/.githooks
        git config --global core.hooksPath "~/.githooks"'
    run told 'echo LEAK >a; git add a; git commit -qm one'
    assert_status 1
    assert_output_has found
    assert_output_lacks 'goes without'
    agent_sh 'echo fine >a; git commit -qam one'
    assert_equal "$(as_user git log -1 --format=%B)" $'one\nchecked'
    refused agent_sh "echo >>$USER_HOME/dotfiles/scan"
    refused agent_sh "rm $USER_HOME/dotfiles/hooks/pre-commit"
    refused agent_sh "cat $USER_HOME/dotfiles/diary"
    run told --hide "$USER_HOME/dotfiles" true
    assert_output_has "git goes without core.hookspath, as $USER_HOME/dotfiles/hooks is hidden"
}

@test "aliases, filters, drivers, templates, ignores and attributes work as outside" {
    make_repository
    put scripts/upper '#!/bin/sh' 'tr a-z A-Z'
    put scripts/join.sh 'cat "$2" >>"$1"'
    put scripts/count '#!/bin/sh' 'wc -c <"$1"'
    put scripts/hello '#!/bin/sh' 'echo hello "$@"'
    put message 'from the template'
    put template/hooks/post-commit '#!/bin/sh' 'echo template hook'
    put ignores '*.swp'
    put work-ignores '*.bak'
    put work.inc '[core]' 'excludesFile = ~/work-ignores'
    put .config/git/attributes '*.up filter=upper' '*.log merge=join diff=count'
    put .gitconfig '[alias]' 'hi = "!f() { $HOME/scripts/hello there; }; f"' 'st = status -s' \
        '[filter "upper"]' 'clean = ~/scripts/upper' '[diff "count"]' 'textconv = ~/scripts/count' \
        '[merge "join"]' 'driver = sh ~/scripts/join.sh %A %B' '[commit]' 'template = ~/message' \
        '[init]' 'templateDir = ~/template' 'defaultBranch = trunk' \
        '[core]' 'excludesFile = ~/ignores' '[includeIf "onbranch:side"]' 'path = work.inc' \
        '[url "https://mirror.example/"]' 'insteadOf = hub:'
    local day='git init -q day; cd day; git hi; git ls-remote --get-url hub:a
        echo low >a.up; echo 0 >a.log; touch a.swp a.bak; git st; git add a.up a.log
        GIT_EDITOR="sed -i s/the/my/" git commit -q; git log --format=%s; git show :a.up
        git switch -qc side; git st; echo side >a.log; git diff | tail -2; git commit -qam side
        git switch -q trunk; echo trunk >a.log; git commit -qam trunk; git merge -q --no-edit side
        cat a.log; cd ..; rm -rf day'
    run user_sh "$day"
    assert_status 0
    assert_output_has $'from my template\nLOW\n?? a.swp\n-2\n+5'
    assert_equal "$(agent_sh "exec 2>&1; $day")" "$output"
}

@test "LFS files are committed as pointers, and checked out whole" {
    make_repository
    user_sh 'export GIT_CONFIG_NOSYSTEM=1; git lfs install; git lfs track "*.bin"
        seq 9000 >old.bin; git add -A; git commit -qm old'
    as_user GIT_CONFIG_NOSYSTEM=1 agentuser run -q -- sh -ec 'seq 8000 >new.bin; git add new.bin
        git commit -qm new; rm old.bin; git checkout -q old.bin'
    assert_equal "$(as_user git show HEAD:new.bin | tail -1)" "size $(seq 8000 | wc -c)"
    seq 9000 | cmp - old.bin
    user_sh 'rm new.bin; git checkout -q new.bin; git lfs fsck'
    seq 8000 | cmp - new.bin
}

@test "no credential in the global settings reaches the agent" {
    make_repository
    put token MARKED
    put more '[gitlab]' 'privateToken = MARKED' '[hook "tell"]' 'command = tell --token=MARKED'
    put .gitconfig '[credential]' 'helper = "!echo password=MARKED"' '[github]' 'token = MARKED' \
        'user = me' '[http "https://a.example"]' 'extraHeader = X-Own: MARKED' \
        '[http]' 'proxy = me:MARKED@proxy.example:80' '[sendemail]' 'smtpPass = MARKED' \
        '[imap]' 'pass = MARKED' '[url "https://MARKED@a.example/"]' 'insteadOf = a:' \
        '[url "git@b.example:"]' 'insteadOf = https://b.example/' \
        '[remote "r"]' 'url = https://me:MARKED@c.example/r' '[tool]' 'x = ghp_MARKEDMARKEDMARKED' \
        '[alias]' 'one = !curl -H \"Authorization: Bearer MARKED\"' 'two = !curl -u me:MARKED x' \
        'three = !tell $(cat ~/token) <~/token' '# MARKED' \
        '[secrets]' 'allowed = AKIAIOSFODNN7EXAMPLE' '[interactive]' 'singleKey' \
        '[includeIf "onbranch:main"]' 'path = more'
    run told 'git config -l; env; grep -rsh "" ~ '"$USER_HOME"'/{token,more,.gitconfig} || true
        for url in a:x https://b.example/y r; do git ls-remote --get-url $url; done'
    assert_output_lacks MARKED
    assert_output_has github.user=me
    assert_output_has $'secrets.allowed=AKIAIOSFODNN7EXAMPLE\ninteractive.singlekey=true'
    assert_output_has $'https://a.example/x\nhttps://b.example/y\nhttps://c.example/r'
    assert_output_has 'git goes without your hook.*.command: it seems to hold a credential'
    run agent_sh --read "$USER_HOME" "cat $USER_HOME/{more,.gitconfig}; git log --format=%s"
    assert_output_lacks MARKED
}

@test "signing is off, whoever turned it on" {
    make_repository
    user_sh 'git config commit.gpgSign true; git config --global tag.gpgSign true'
    run told 'git commit -q --allow-empty -m two; git tag -m one v1'
    assert_status 0
    assert_output_has 'commits and tags are not signed'
}

@test "no setting that an agent can write shows it anything" {
    make_repository
    put private/pre-commit '#!/bin/sh' 'echo MARKED'
    put private/settings '[a]' 'b = MARKED'
    put project/shared.inc '[a]' 'c = shared' '[include]' 'path = ~/private/settings' \
        '[core]' 'excludesFile = ~/private/settings' 'attributesFile = ~/private/settings'
    put .gitconfig '[include]' 'path = project/shared.inc' '[commit]' 'template = ~/project/link' \
        '[core]' 'excludesFile = link'
    user_sh 'ln -s ../private/settings link; git config core.hooksPath ~/private
        git config include.path ~/private/settings'
    run told "grep -Rsh '' ~ $USER_HOME/private/{settings,pre-commit}; true"
    assert_output_lacks MARKED
    assert_output_has "git goes without core.hookspath, as $USER_HOME/private is hidden"
    assert_output_has "git goes without some of the repository's settings"
}

@test "objects that the user borrowed are there, and those that an agent names are not" {
    put lender/file one
    put private/file MARKED
    (cd ../lender && make_repository)
    (cd ../private && make_repository)
    user_sh 'git clone -q --shared ~/lender ~/between; git clone -q --shared ~/between .; git status'
    agent_sh 'git fsck; git commit -q --allow-empty -m two'
    run told 'git show HEAD:file'
    assert_output_has "the agent can read the history in $USER_HOME/lender/.git/objects"
    assert_output_has one
    refused agent_sh "cat $USER_HOME/lender/file"
    agent_sh "echo $USER_HOME/private/.git/objects >>.git/objects/info/alternates"
    run told "git cat-file -p $(as_user git hash-object ../private/file)"
    assert_status 128
    assert_output_lacks MARKED
    assert_output_has "as $USER_HOME/private/.git/objects is hidden"
}

@test "a work tree that is really gone can be pruned" {
    make_repository
    user_sh 'git worktree add -q ~/gone; git worktree add -q ~/alive; rm -r ~/gone'
    agent_sh 'git worktree prune'
    # Without the view its guarded files are held in place.
    assert_equal "$(cd .git/worktrees && echo *)" "alive$([[ $LEVEL != basic ]] || echo ' gone')"
}

@test "work trees that the agent cannot see outlive its prune and gc, with their objects" {
    make_repository
    user_sh 'git worktree add -q ~/one; git worktree add -q --detach ~/deep/two
        cd ~/deep/two
        git commit -q --allow-empty -m detached; echo staged >file; git add file'
    local clean='git worktree prune; git reflog expire --expire=now --all; git gc -q --prune=now
        git worktree list >list; ! grep prunable list'
    agent_sh "$clean"
    agent_sh --hide "$USER_HOME/deep" "$clean"
    refused agent_sh "cat $USER_HOME/deep/two/file"
    (cd ../one && agent_sh "$clean")
    assert_equal "$(ls .git/worktrees)" $'one\ntwo'
    assert_equal "$(user_sh 'cd ~/deep/two; git fsck; git log -1 --format=%s; git show :file')" \
        $'detached\nstaged'
}

@test "so does one that the user adds during the run, and the agent can remove its own" {
    make_repository
    as_user mkdir ../trees
    start_agent
    user_sh 'git worktree add -q ~/trees/late; cd ~/trees/late; echo staged >file; git add file'
    step 'git worktree prune; git gc -q --prune=now; git worktree add -q /tmp/one
        git worktree add -q two; git worktree remove /tmp/one; rm -r two; git worktree prune'
    stop_agent
    grep "your work tree $USER_HOME/trees/late, which the agent cannot see" "$WORK/main.log"
    assert_equal "$(ls .git/worktrees) $(as_user git -C ../trees/late show :file)" 'late staged'
}

@test "settings and hooks in ~/.config/git work from a dotfiles repository, and in a lasting home" {
    make_repository
    put .config/agentuser/profiles/p.ini '[profile]' 'home = lasting'
    put .config/git/hooks/post-commit '#!/bin/sh' 'echo hook of "$(git config user.name)"'
    put .local.inc '[user]' 'name = local'
    put .gitconfig '[core]' 'hooksPath = ~/.config/git/hooks' '[includeIf "onbranch:main"]' \
        'path = .local.inc'
    user_sh 'mv ~/.gitconfig gitconfig; ln -s project/gitconfig ~/.gitconfig'
    local profile
    for profile in default p p; do
        assert_equal "$(agent_sh -p $profile 'git commit -q --allow-empty -m more 2>&1')" \
            'hook of local'
    done
}

@test "a tracked .env is known in a split index and in a sparse one" {
    shown() { [[ $(agent_sh 'cat .env' 2>/dev/null) == KEY=* ]]; }
    user_sh 'mkdir in out; touch .a{1..150} in/a out/b; echo KEY=1 >.env'
    make_repository
    user_sh 'git config splitIndex.maxPercentChange 100; git update-index --split-index'
    shown
    user_sh 'echo KEY=2 >.env; echo 1 >.a70; echo 2 >.a99; git add -u'
    shown
    user_sh 'git rm -q --cached .env'
    refused shown
    user_sh 'git add -N .env'
    refused shown
    user_sh 'git add .env; git commit -qm two; git update-index --no-split-index
        git sparse-checkout set --sparse-index in; git read-tree HEAD'
    shown
    agent_sh 'echo 1 >in/a; git commit -qam three; git sparse-checkout list | grep -x in'
    assert_equal "$(as_user git show --name-only --format=)" in/a
}
