#!/usr/bin/env bats
# No user and no other context's agent can see, enter, end or revert a context.
# variants: auto basic
# shellcheck disable=SC2016 # scripts for other shells

load helpers

# The context has a broker, and has changed a file. A second agent of the same user is beside it.
setup() {
    common_setup
    user_sh 'mkdir docs ~/second; echo old >docs/file; chmod 700 .'
    cd "$USER_HOME/second" || return
    AGENT=second start_agent
    cd "$PROJECT" || return
    start_agent --ask docs --name hushed --env WORD=hushed
    step 'echo hushed >made'
    LIVE=$STATE/live/$ACCOUNT
    STORE=$USER_HOME/.local/state/agentuser/contexts/$CONTEXT
    as_user agentuser files
    remember --content "$PROJECT" "$STORE"
    cd /home/peer || return
}

by_peer() {
    as peer bash -ec "$1" </dev/null
}

by_agent() {
    AGENT=second step "$1"
}

# denied SCRIPT: it fails for both strangers, and shows them nothing.
denied() {
    local stranger
    for stranger in by_peer by_agent; do
        run $stranger "$1"
        ((status > 0 && status != 124 && status < 126)) || complain "$stranger: $1: $status" "$output"
        assert_output_lacks hushed
    done
}

assert_undisturbed() {
    assert_unchanged
    assert_equal "$(step 'cat made')" hushed
}

COMMANDS=(files diff log checkpoint 'approve --list' 'grant --read /usr/share' 'revoke --read /usr/share'
    'revert --yes' 'redo --yes' keep)

@test "no command takes another's context, by its UUID or its account" {
    local command word
    for word in "$CONTEXT" "$ACCOUNT"; do
        for command in "${COMMANDS[@]}" destroy 'run --context'; do
            denied "agentuser $command $word"
        done
    done
    assert_undisturbed
    for command in "${COMMANDS[@]}" 'run --context' destroy; do
        user_sh "agentuser $command $CONTEXT" </dev/null
    done
}

@test "list, log and gc show and touch nothing of another's" {
    rm -rf "/var/log/agentuser/$(id -u peer)" # of earlier tests
    run by_peer 'agentuser list --all; agentuser log; agentuser gc --older-than 1s'
    assert_status 0
    assert_equal "$output" ''
    run by_agent 'agentuser list --all || true; agentuser log || true; agentuser gc'
    assert_output_lacks "${CONTEXT:0:8}"
    assert_undisturbed
}

@test "a copy of a context's records gives no hold on it" {
    local stores=/home/peer/.local/state/agentuser/contexts command
    as peer mkdir -p $stores
    cp -r "$STORE" $stores
    chown -R peer: $stores
    for command in 'approve --list' 'grant --read /usr/share' 'run -q --context'; do
        run by_peer "agentuser $command $CONTEXT"
        ((status != 0))
    done
    for command in destroy checkpoint 'revert --yes --force' keep; do
        run by_peer "agentuser $command $CONTEXT"
    done
    assert_undisturbed
}

@test "the helper ends no context for a stranger" {
    denied "speak spawn /usr/local/libexec/agentuser/agentuser-helper ask 'destroy $CONTEXT'"
    assert_undisturbed
}

@test "the keeper, the usher and the broker turn strangers away, even if their sockets are open" {
    local talk talks=('keeper ask sync' 'usher ask environment' 'broker ask listen')
    for talk in "${talks[@]}"; do
        user_sh "speak connect $LIVE/$talk"
        denied "speak connect $LIVE/$talk"
    done
    as_user chmod 666 "$LIVE"/{keeper,usher,broker}
    for talk in "${talks[@]}" 'keeper ask '{end,freeze,"'enter 0'"} "broker ask 'answer 1 always'"; do
        denied "speak connect $LIVE/$talk"
        run by_peer "speak connect $LIVE/$talk"
        [[ $output == *"another user's"* || $output == *"only the context's owner"* ]]
    done
    assert_undisturbed
}

@test "a context's files, records and processes are closed to strangers" {
    local path pid
    pid=$(pgrep -n -u "$ACCOUNT_UID")
    for path in "$STORE"/{journal,plan,context} "$STATE/ledgers/$ACCOUNT_UID" \
        "/var/log/agentuser/$(id -u tester)"/* "/proc/$pid/"{environ,cwd/made}; do
        cat "$path" >/dev/null
        denied "cat $path >/dev/null"
    done
    ls "$LIVE/home"
    denied "ls $LIVE/home"
    for path in "$STATE"/{lock,accounts/"$ACCOUNT"} "$LIVE"/{keeper,usher,broker}; do
        denied "unlink $path"
    done
    denied "echo >>$STATE/accounts/$ACCOUNT"
    for pid in "$pid" "$CLI_PID" "$(one-call listener "$LIVE/keeper")"; do
        denied "kill -0 $pid"
    done
    assert_undisturbed
}
