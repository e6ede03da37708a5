# A hidden secret and the agent's git, and the command that waits for the search.
# shellcheck disable=SC2016 # scripts for other shells
load helpers

setup() {
    common_setup
    user_sh 'mkdir api vault; echo LEAK | tee api/master.yml vault/old >code
        printf "%s\n" [paths] "secret = master.yml" "secret = vault" >~/p.ini
        touch -d -1hour api/master.yml vault/old'
    make_repository
    user_sh 'echo KEY=LEAK | tee .env "api/a b.env" >vault/new'
}

enlarge() {
    user_sh 'mkdir bulk; cd bulk; seq 1500 | xargs touch; echo /bulk >../.git/info/exclude'
}

stages_no_secret() {
    start_agent -p ~tester/p.ini
    assert_equal "$(step 'git status --short; cat api/master.yml vault/* | xargs')" ''
    step 'echo more >>code; touch new; git stash -u -q; git stash pop -q; git add -A'
    run step 'git add -f .env'
    assert_output_has '.env is a hidden secret'
    run step 'git add -f "api/a b.env"'
    assert_status 128
    step 'git add -f --renormalize api/master.yml; agentuser run -q -- git add -A; git commit -qam second'
    step 'git init -q own; cd own; echo mine >.env; git add -f .env; git show :.env | grep -q mine'
    stop_agent
    assert_equal "$(as_user git show --name-only --format=)" $'code\nnew'
    assert_equal "$(cat .env api/master.yml vault/old | xargs)" 'KEY=LEAK LEAK LEAK'
}

@test "a secret is never staged, and a tracked one does not show as changed" {
    stages_no_secret
}

@test "the same where the search outlasts the start" {
    enlarge
    stages_no_secret
}

@test "the user's edit of a tracked secret is neither committed nor lost" {
    user_sh 'echo NEWER >>api/master.yml'
    agent_sh -p ~tester/p.ini 'echo more >>code; git commit -qam second'
    assert_equal "$(as_user git show --name-only --format=)" code
    assert_equal "$(as_user git diff --name-only)" api/master.yml
}

@test "that holds with the user's own attributes, and beside another context in the same home" {
    user_sh 'echo NEWER >>api/master.yml; mkdir ~/other; echo "*.x -text" >~/attributes
        git config --global "includeIf.gitdir:~/project/.path" ~/work.inc
        git config -f ~/work.inc core.attributesFile ~/attributes
        printf "%s\n" [profile] "home = lasting" >>~/p.ini'
    start_agent -p ~tester/p.ini
    (cd ../other && agent -p ~tester/p.ini -- true)
    step 'echo more >>code; git add -A; git commit -qm second; git check-attr text a.x | grep -q unset'
    assert_equal "$(as_user git show --name-only --format=)" code
}

@test "a secret in a guarded directory stays hidden when the agent changes that directory" {
    user_sh 'mkdir -p .codex api/.claude/hooks; echo KEY=LEAK | tee .codex/.env >api/.claude/hooks/.env
        echo old | tee .codex/config.toml >api/.claude/hooks/run'
    for _ in small large; do
        run agent_sh 'for place in .codex api/.claude/hooks; do
                echo new >$place/more || true; echo new >>$place/.env || true; cat $place/.env
                mv $place $place.moved || true
            done; grep -r LEAK .codex* api/.claude || echo none; agentuser diff'
        assert_output_has none
        assert_output_lacks LEAK
        [[ -d bulk ]] || enlarge
        rm "$USER_HOME/.local/state/agentuser/secrets"
    done
    assert_equal "$(cat .codex/.env api/.claude/hooks/.env | xargs)" 'KEY=LEAK KEY=LEAK'
}

# The search ends by adding to the list of secrets, which this locks.
stall_search() {
    user_sh 'mkdir -p ~/.local/state/agentuser'
    exec {LOCK}<"$USER_HOME/.local/state/agentuser"
    flock "$LOCK"
}

is_parked() {
    pgrep -r t -x "$1"
}

@test "while the search goes on, a command waits at its first look at the project" {
    enlarge
    ln -s "$PROJECT/.env" /etc/way
    stall_search
    agent -- cat /etc/way >"$WORK/out" {LOCK}<&- &
    eventually is_parked cat
    exec {LOCK}<&-
    wait $!
    rm /etc/way
    assert_equal "$(<"$WORK/out")" ''
}

@test "a command that waits can be interrupted" {
    local pid code=0
    enlarge
    stall_search
    agent -- cat .env {LOCK}<&- &
    eventually is_parked cat
    pid=$(is_parked cat)
    kill -TERM "$pid"
    eventually is_gone "$pid"
    exec {LOCK}<&-
    wait $! || code=$?
    assert_equal $code 143
}

@test "where tracing is refused, the command waits before it starts" {
    enlarge
    become tester
    run without-call ptrace "${BECOME[@]}" agentuser run -q -- cat .env code
    assert_equal "$output" LEAK
}

@test "a grant hides the secrets at any depth of its directory" {
    user_sh 'mkdir -p ~/other/a/b; cd ~/other/a/b; echo LEAK | tee .env x.sql >open'
    start_agent --hide '*.sql'
    as_user agentuser grant "$CONTEXT" --write ~tester/other
    assert_equal "$(step 'grep -rls LEAK /home/tester/other || true')" /home/tester/other/a/b/open
}
