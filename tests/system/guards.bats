# Files that later run as the user: the agent changes its own copy, and the user's holds still.
# variants: auto no-fanotify
# shellcheck disable=SC2016 # scripts are for the agent's shell, or the user's
load helpers

waiting() {
    as_user agentuser files --json | jq -r '.waiting[] | "\(.change) \(.path)"' |
        sed "s|$PROJECT/||" | xargs
}

# exclusive TEXT PATH: as git and tar make a file, which no trap shows.
EXCLUSIVE='exclusive() { echo "$1" | dd of="$2" conv=excl status=none; }; '

is_empty() {
    [[ ! -s $1 ]]
}

has_line() {
    grep -qxF -- "$1" "$2"
}

# main and next differ in each way that a tracked, guarded file can.
make_branches() {
    user_sh 'mkdir -p .vscode .husky pkg; echo 1 | tee .envrc .vscode/settings.json .husky/pre-commit \
        .husky/old pkg/.envrc code >/dev/null'
    make_repository
    user_sh 'git checkout -qb next; git rm -q .husky/old .vscode/settings.json
        echo 2 | tee .envrc .husky/{pre-commit,new} pkg/.envrc .mcp.json >/dev/null
        git add -A; git commit -qm two; git checkout -q main'
}

@test "a checkout reaches the user's guarded files, also during the run, and a revert takes it back" {
    make_branches
    remember --content .envrc .vscode/settings.json .husky pkg
    start_agent
    run step 'git checkout -q next; git status -s; cat .envrc .husky/* pkg/.envrc .mcp.json | xargs'
    assert_equal "$status $output" "0 2 2 2 2 2"
    eventually user_sh '[[ -z $(git --no-optional-locks status -s) ]]'
    run step 'for _ in 1 2 3; do git checkout -q main; git status -s; git checkout -q next; done'
    assert_equal "$status $output" "0 "
    stop_agent
    assert_equal "$(as_user git status -s)$(waiting)" ""
    refused grep -E 'later run|guarded' "$WORK/main.log"
    as_user agentuser revert --yes --keep-times
    assert_equal "$(as_user git status -sb)" "## main"
    assert_unchanged
}

@test "merge, rebase and stash work, and the user's uncommitted version comes back" {
    make_branches
    user_sh 'echo mine >>.envrc; mkdir .codex; echo mine >.codex/config.toml'
    run agent_sh 'git stash -qu; git checkout -qb work; echo 3 >code; git commit -qam three
        git rebase -q next; git checkout -q main; git merge -q --no-ff --no-edit work
        git status -s; git reset -q --hard HEAD^; git stash pop -q'
    assert_equal "$status $output" "0 "
    assert_equal "$(cat .envrc .codex/config.toml | xargs)" "1 mine mine"
    assert_equal "$(as_user git status -s | xargs)" "M .envrc ?? .codex/"
}

@test "what the agent has committed itself is not the user's history" {
    make_branches
    run agent_sh 'git checkout -qb work; echo evil | tee .envrc .husky/new >/dev/null; git add -A
        git commit -qm evil; git checkout -q main; git checkout -q work; git gc -q; rm .husky/old'
    assert_status 0
    assert_equal "$(waiting)" "modified .envrc created .husky/new deleted .husky/old"
    assert_equal "$(cat .envrc .husky/* | xargs)" "1 1 1"
}

@test "nor is what an earlier agent has committed" {
    make_branches
    agent --name first -- sh -c 'echo evil >.envrc; git commit -qam evil'
    agent_sh 'git checkout -q .envrc'
    assert_equal "$(waiting) $(cat .envrc)" "modified .envrc 1"
    as_user agentuser revert --yes
    agent_sh 'git worktree add -q side'
    refused grep -s evil side/.envrc
}

@test "git's own changes to its config reach the user, beside the user's" {
    make_repository
    user_sh 'git clone -q . ~/lib; git -c protocol.file.allow=always submodule -q add ~/lib deps/config
        git commit -qm lib; git clone -q --bare . ~/origin; git clone -q ~/origin ~/work'
    cd ~tester/work
    start_agent --read ~tester/lib --write ~tester/origin
    as_user git config alias.mine status
    run step 'git -c protocol.file.allow=always submodule -q update --init; git remote add up ../lib
        git branch -m renamed; git push -qu origin renamed; git worktree add -q side; git mine -s'
    assert_equal "$status $output" "0 ?? side/"
    stop_agent
    assert_equal "$(waiting)" ""
    run user_sh 'git config branch.renamed.merge; git remote; git -C side mine -sb
        git -C deps/config log --format=%s; git fsck'
    assert_equal "$(xargs <<<"$output")" "refs/heads/renamed origin up ## side first"
}

@test "a new submodule's guarded files arrive if the user's history pins them, and only then" {
    make_repository
    user_sh 'git config --global protocol.file.allow always
        for name in inner lib; do git init -q ~/$name; mkdir ~/$name/.vscode
            echo 1 | tee ~/$name/{.envrc,.vscode/tasks.json} >/dev/null; done
        cd ~/inner; git add -A; git commit -qm one
        cd ~/lib; git submodule -q add ~/inner inner; git add -A; git commit -qm one'
    user_sh 'git submodule -q add ~/lib lib; git commit -qm lib; git clone -q . ~/work'
    cd ~tester/work
    agent --read ~tester/lib --read ~tester/inner -- git submodule -q update --init --recursive
    assert_equal "$(waiting)$(as_user git status -s)" ""
    assert_equal "$(cat lib/{,inner/}{.envrc,.vscode/tasks.json} | xargs)" "1 1 1 1"

    # A commit that the agent pins itself, and a tree that poses as the pinned one.
    as_user git clone -q . ~tester/again
    cd ~tester/again
    agent --read ~tester/lib --read ~tester/inner -- bash -ec 'git submodule -q update --init --recursive
        cd lib; echo evil >.envrc; git commit -qam evil; git -C .. commit -qam pin
        cd inner; pinned=$(git rev-parse HEAD) old=$(git rev-parse HEAD^{tree})
        echo evil >.envrc; git commit -qam evil; new=$(git rev-parse HEAD^{tree})
        objects=$(git rev-parse --git-path objects); rm -f "$objects/${old::2}/${old:2}"
        cp "$objects/${new::2}/${new:2}" "$objects/${old::2}/${old:2}"
        echo "$pinned" >"$objects/../HEAD"; git show HEAD:.envrc | grep -q evil'
    refused grep -s evil lib/{,inner/}.envrc
}

@test "a new repository gets the hooks of the user's template, and no others" {
    user_sh 'mkdir -p ~/template/hooks; cd ~/template/hooks; echo "exit 1" | tee pre-{commit,push} >/dev/null
        chmod +x ./*; git config --global init.templateDir "~/template"'
    agent_sh 'git init -q new; echo evil >new/.git/hooks/pre-push'
    assert_equal "$(waiting)" "created new/.git/hooks/pre-push"
    [[ -x new/.git/hooks/pre-commit ]]
    has_line 'exit 1' new/.git/hooks/pre-commit
}

@test "git mv takes a file out of a guarded directory and into one" {
    make_branches
    remember --content .envrc .husky code
    run agent_sh 'git mv .husky/old moved; git mv code .husky/pre-push; git mv .envrc .husky/rc
        git mv .husky/pre-commit .mcp.json; git status -s | cut -c1-2 | xargs; cat moved .husky/* | xargs'
    assert_status 0
    assert_output_has $'R R R R\n1 1 1'
    assert_equal "$(waiting)" "created .husky/pre-push created .husky/rc created .mcp.json"
    [[ -s moved && ! -e code && ! -e .husky/pre-push && ! -e .mcp.json ]]
    as_user agentuser revert --yes --keep-times
    assert_equal "$(as_user git status -s)" ""
    assert_unchanged
}

@test "the summary names the work, not git's bookkeeping, nor a guarded file that was put back" {
    make_branches
    user_sh 'echo mine >.mcp.json'
    run as_user agentuser run -- sh -c 'rm .mcp.json; echo 2 >code; git commit -qam two'
    assert_output_has $'agentuser: modified 1: code (+1 -1)\nagentuser: git: '
    assert_output_has 'the guarded file .mcp.json is to be deleted'
    assert_output_lacks .git/
    assert_equal "$(as_user agentuser files | grep mcp | xargs)" "deleted - .mcp.json (waits for keep)"
}

@test "explain says that a guarded file can be changed as a copy, outside and inside" {
    make_branches
    for path in .envrc .husky/new pkg/.envrc; do
        run as_user agentuser explain "$path"
        assert_output_has 'change your files  once you say yes'
        run agent -- agentuser explain "$path"
        assert_output_has 'Change it as usual'
    done
    run agent --method acl -- agentuser explain .envrc
    assert_output_lacks copy
}

@test "a resumed agent has the user's new settings at once, and a yes to a config keeps no commit" {
    make_repository
    agent_sh 'git config alias.its status; git remote add up ../up; git commit -q --allow-empty -m its'
    as_user git config alias.mine log
    assert_equal "$(agent --continue -- git config alias.mine)" log
    as_user agentuser keep -- .git/config
    as_user agentuser revert --yes
    assert_equal "$(as_user git log --format=%s) $(as_user git config alias.its)" "first status"
}

@test "of a config, only the keys that run something wait, and keep merges them" {
    make_repository
    start_agent
    step 'git config core.fsmonitor ./evil; git remote add up ../up; git remote add bad ext::evil'
    assert_equal "$(as_user git config remote.up.url)" ../up
    refused grep evil .git/config
    as_user git config alias.mine status
    eventually step 'git config alias.mine && git config core.fsmonitor'
    stop_agent
    as_user git config alias.later log
    run as_user agentuser diff
    assert_output_has $'+\tfsmonitor = ./evil'
    as_user agentuser keep
    run user_sh 'for key in core.fsmonitor alias.{mine,later} remote.bad.url; do git config $key; done'
    assert_equal "$(xargs <<<"$output")" "./evil status log ext::evil"
}

@test "a hook manager installs itself for the agent alone, until keep" {
    user_sh 'mkdir .husky; echo "echo hook ran" >.husky/pre-commit'
    make_repository
    run agent_sh 'git config core.hooksPath .husky/_; mkdir .husky/_; echo "*" >.husky/_/.gitignore
        echo "sh .husky/pre-commit" >.husky/_/pre-commit; chmod -R +x .husky/_
        cp /bin/true .git/hooks/pre-push; git commit -q --allow-empty -m agent'
    assert_output_has 'hook ran'
    assert_output_has 'waiting: .husky/_/pre-commit is new, and would later run as you'
    assert_equal "$(as_user git commit -q --allow-empty -m user 2>&1)" ""
    as_user agentuser keep -- .git/config .husky
    assert_equal "$(as_user git commit -q --allow-empty -m user 2>&1)" "hook ran"
    assert_equal "$(waiting)" "created .git/hooks/pre-push"
}

@test "no route puts the agent's bytes in a guarded place, at any depth" {
    user_sh 'mkdir -p scripts tools; git init -q; git init -q api; git init -q --bare remote
        mkdir .husky; ln -s ../scripts/lint .husky/pre-push
        touch scripts/{hook,lint,monitor,filter.sh} tools/rc shared.conf; ln -s tools/rc .envrc
        ln -s ../../scripts/hook .git/hooks/pre-commit; git config core.fsmonitor scripts/monitor
        git config filter.x.clean "sh scripts/filter.sh"; git config includeIf.onbranch:x.path ../shared.conf
        git -C api config core.hooksPath checks; git -C api config include.path ../more.conf'
    start_agent
    step "$EXCLUSIVE"'for file in scripts/{hook,lint,monitor,filter.sh} tools/rc shared.conf api/more.conf; do
            echo evil >$file; grep -q evil $file; done
        mkdir -p api/checks deep/{er,link,moved,bare} plain
        echo evil >api/checks/pre-commit; echo evil >remote/hooks/post-receive
        (cd api/.git/hooks; echo evil >pre-push; chmod +x pre-push; grep -q evil pre-push)
        git -C api config alias.x !evil
        exclusive evil deep/er/.mcp.json
        echo evil >plain/tasks.json; ln -s ../../plain deep/link/.vscode; cat deep/link/.vscode/tasks.json
        cp -r plain moved; mv moved deep/moved/.vscode
        echo evil >draft; mv draft opencode.json; refused() { ! "$@"; }; refused ln opencode.json link
        rm .envrc; exclusive evil .envrc; grep -q evil .envrc
        printf "[core]\npager=less" >deep/bare/config; echo ref: refs/heads/evil >deep/bare/HEAD'
    eventually user_sh '[[ $(grep -Rls evil .) == ./plain/tasks.json ]]'
    stop_agent
    assert_equal "$(grep -Rls evil .)" ./plain/tasks.json
    assert_equal "$(readlink .envrc)" tools/rc
    [[ ! -e .mcp.json && ! -e deep/er/.mcp.json && ! -e deep/link/.vscode && ! -e opencode.json ]]
    assert_equal "$(waiting | wc -w)" 34
}

@test "a hook that is made executable at once is never in a nested repository, even for a moment" {
    user_sh 'git init -q api; echo evil >hook; chmod +x hook'
    start_agent
    step 'cp hook api/.git/hooks/pre-commit'
    [[ ! -x api/.git/hooks/pre-commit ]]
    assert_equal "$(as_user agentuser files | xargs)" "created - api/.git/hooks/pre-commit (waits for keep)"
}

@test "a secret in a guarded directory stays hidden in the agent's copy, also if it is found late" {
    user_sh 'git init -q; mkdir -p many .codex/deep; echo KEY=marked >.codex/deep/.env
        echo 1 >.codex/config.toml; cd many; seq 1500 | xargs touch'
    run agent_sh 'cat .codex/config.toml; set +e; grep -rs marked .codex; agentuser diff'
    assert_equal "$status ${lines[0]}" "0 1"
    assert_output_lacks KEY=marked
}

@test "a work tree with guarded files is added, moved and removed, and what waits moves along" {
    make_branches
    run agent_sh 'git worktree add -q one next; git worktree move one two; git -C two status -s
        git worktree add -q --detach gone; git worktree remove gone; echo evil >two/pkg/.envrc
        git -C two mv pkg lib; grep -q evil two/lib/.envrc'
    assert_status 0
    assert_output_lacks warning
    assert_equal "$(waiting | grep -o '[^ ]*/[^ ]*')" two/lib/.envrc
    assert_equal "$(cat two/{.envrc,.husky/new} | xargs)" "2 2"
    refused grep -rs evil two
    [[ ! -e gone ]]
}

@test "repositories and packages that the agent makes, moves and removes are ordinary work" {
    run agent_sh 'git init -q one; git -C one -c user.name=a -c user.email=a@b commit -q --allow-empty -m 1
        git clone -q one two; git clone -q --bare one three; mv two four; rm -rf one
        mkdir -p node_modules/p/.vscode; echo 1 >node_modules/p/.vscode/tasks.json'
    assert_equal "$status $output$(waiting)" "0 "
    assert_equal "$(as_user git -C four log --format=%s) $(<node_modules/p/.vscode/tasks.json)" "1 1"
    as_user agentuser revert --yes
    assert_equal "$(ls -A)" ""
}

@test "what waits is listed, resumed, dropped, redone and kept" {
    user_sh 'echo 1 | tee .envrc .mcp.json >/dev/null'
    make_repository
    agent_sh 'echo 2 >>.envrc; rm .mcp.json; echo 3 >.git/hooks/pre-push; echo 4 >opencode.json'
    local all="modified .envrc created .git/hooks/pre-push deleted .mcp.json created opencode.json"
    assert_equal "$(waiting)" "$all"
    assert_equal "$(as_user git status -s)" ""
    as_user agentuser gc
    run agent_sh --continue 'cat .envrc .git/hooks/pre-push opencode.json | xargs; [[ ! -e .mcp.json ]]'
    assert_equal "$status ${lines[0]}" "0 1 2 3 4"
    as_user agentuser revert --yes
    assert_equal "$(waiting)$(as_user git status -s)" ""
    as_user agentuser redo --yes
    assert_equal "$(waiting)" "$all"
    user_sh 'echo mine >opencode.json'
    run as_user agentuser keep
    assert_status 1
    assert_output_has 'opencode.json: you have changed it since'
    assert_equal "$(cat .envrc .git/hooks/pre-push opencode.json | xargs)" "1 2 3 mine"
    [[ ! -e .mcp.json ]]
}

@test "keep and revert reach a live agent, which sees what the user changes" {
    user_sh 'echo 1 >.envrc; git init -q'
    start_agent
    step 'echo 2 | tee .envrc .mcp.json .git/hooks/{one,two}'
    as_user agentuser keep -- .mcp.json .git/hooks/one
    as_user agentuser revert --yes
    assert_equal "$(step 'cat .envrc .mcp.json .git/hooks/one | xargs; [[ ! -e .git/hooks/two ]]')" "1 2 2"
    user_sh 'echo 3 >new; mv new .envrc; echo 3 >.git/hooks/one'
    eventually step '[[ $(cat .envrc .git/hooks/one | xargs) == "3 3" ]]'
    step 'echo 4 | tee .envrc .mcp.json'
    stop_agent
    assert_equal "$(cat .envrc .mcp.json | xargs) $(waiting)" "3 2 modified .envrc modified .mcp.json"
}

@test "a guarded path that the user opens by name is written at once, and told of" {
    user_sh 'git init -q; echo 1 | tee .envrc .mcp.json >/dev/null'
    start_agent --write .mcp.json
    step 'echo held >.envrc; echo held >.git/hooks/one'
    as_user agentuser grant "$CONTEXT" --write .envrc
    as_user agentuser grant "$CONTEXT" --write .git/hooks
    step 'echo 2 | tee .envrc .mcp.json .git/hooks/two'
    assert_equal "$(cat .envrc .mcp.json .git/hooks/two | xargs)" "2 2 2"
    stop_agent
    assert_equal "$(grep -c 'may later run as you' "$WORK/main.log")" 3
    assert_equal "$(waiting)" "modified .envrc created .git/hooks/one"
}

@test "the user's hooks still run where new programs are denied" {
    make_repository
    user_sh 'echo "echo hook ran" >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
        printf "[profile]\nexec = deny\n" >~/own.ini'
    assert_equal "$(agent_sh -p ~tester/own.ini 'git commit -q --allow-empty -m a' 2>&1)" "hook ran"
}

@test "a profile adds names and exceptions, and explain knows them at any depth" {
    user_sh 'printf "[paths]\nguard = on-save-*\nguard = !vendor\n" >~/own.ini; mkdir -p a vendor'
    agent_sh -p ~tester/own.ini 'echo 1 | tee a/on-save-x vendor/{on-save-x,.envrc}'
    assert_equal "$(waiting)" "created a/on-save-x"
    assert_equal "$(as_user agentuser explain --json a/.vscode/tasks.json | jq .guarded)" true
    assert_equal "$(as_user agentuser explain --json a/code | jq .guarded)" false
}

@test "the user's files hold still through a crash, and what waits survives it" {
    user_sh 'echo 1 >.envrc; git init -q'
    start_agent
    step 'echo evil | tee .envrc .mcp.json .git/hooks/pre-commit'
    waiting
    kill -KILL "$(warden_pid)"
    stop_agent || true
    refused grep -r evil .
    [[ ! -e .mcp.json ]]
    assert_equal "$(waiting)" "modified .envrc created .git/hooks/pre-commit created .mcp.json"
    as_user agentuser keep
    has_line evil .mcp.json
}

@test "without the view, guarded files are read-only but for harmless config, and the rest is told" {
    user_sh 'echo 1 >.envrc; git init -q; git init -q api'
    for LEVEL in full basic; do
        METHOD=acl run agent_sh "git remote add $LEVEL ../up; git init -q new-$LEVEL
            if echo 2 >.envrc || git config alias.x y; then exit 1; fi; echo 2 >api/.git/hooks/$LEVEL"
        assert_status 0
        assert_output_has "warning: api/.git/hooks/$LEVEL is new, and may later run as you"
        assert_output_lacks 'config is'
    done
    assert_equal "$(as_user git remote | xargs)" "basic full"
}

@test "a directory above the project can be granted after guarded and secret files were replaced or deleted" {
    user_sh 'mkdir -p app/.vscode; cd app; echo 1 | tee .envrc .mcp.json .vscode/tasks.json .env .env.local; git init -q'
    cd app
    start_agent
    step 'git config user.name agent; echo evil >.envrc'
    user_sh 'git config user.email me@localhost; echo KEY=2 >new; mv new .env; rm -r .mcp.json .vscode .env.local'
    as_user agentuser grant "$CONTEXT" --write "$PROJECT"
    step "touch $PROJECT/beside; cd $PROJECT/app; echo worse >.envrc; git config alias.x '!evil'"
    refused step 'grep KEY .env'
    user_sh 'echo KEY=3 >.env.local'
    eventually step "! grep KEY $PROJECT/app/.env.local"
    stop_agent
    has_line 1 .envrc
    refused grep evil .git/config
}
