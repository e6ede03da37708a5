#!/usr/bin/env bats
# grant and revoke on a live context.
# variants: auto acl basic
# shellcheck disable=SC2016 # the scripts are for other shells

load helpers

OTHER=$USER_HOME/other

setup() {
    common_setup
    user_sh 'mkdir -p "$1/sub"; cd "$1"; echo one >file; echo two >sub/file' "$OTHER"
}

grant() {
    as_user agentuser grant "$CONTEXT" "$@"
}

revoke() {
    as_user agentuser revoke "$CONTEXT" "$@"
}

# may PATH: what the agent can do with a file, as "r", "w", both or "-".
may() {
    step "{ grep -q . $1 && printf r; (echo more >>$1) && printf w; } 2>/dev/null | grep . || echo -"
}

goes_through_all_states() {
    remember --content "$OTHER"
    start_agent
    assert_equal "$(may "$2")" -
    grant --read "$1"
    assert_equal "$(may "$2")" r
    grant --write "$1"
    assert_equal "$(may "$2")" rw
    revoke --write "$1"
    assert_equal "$(may "$2")" r
    revoke --read "$1"
    assert_equal "$(may "$2")" -
    grant --write "$1"
    assert_equal "$(may "$2")" rw
    revoke --write "$1"
    assert_equal "$(may "$2")" -
    stop_agent
    as_user agentuser revert --yes
    assert_unchanged
}

@test "a directory goes from hidden to read to write and back" {
    goes_through_all_states "$OTHER" "$OTHER/sub/file"
}

@test "a single file goes from hidden to read to write and back" {
    goes_through_all_states "$OTHER/file" "$OTHER/file"
}

@test "secrets, guarded files and hidden paths stay so in a granted directory" {
    user_sh 'cd "$1"; echo key >.env; echo true >.envrc' "$OTHER"
    start_agent --hide "$OTHER/sub"
    for _ in 1 2; do
        grant --write "$OTHER"
        assert_equal "$(for name in file .env sub/file; do may "$OTHER/$name"; done | xargs)" 'rw - -'
        [[ $(may "$OTHER/.envrc") == r* ]]
        assert_equal "$(<"$OTHER/.envrc")" true
        revoke --read "$OTHER"
        assert_equal "$(may "$OTHER/.envrc")" -
    done
}

@test "a granted file in a protected directory can be edited both ways, and reverted" {
    start_agent --protect "$OTHER"
    assert_equal "$(may "$OTHER/file")" r
    grant --write "$OTHER/file"
    step "echo more >>$OTHER/file; sed -i s/one/new/ $OTHER/file; echo last >>$OTHER/file"
    assert_equal "$(xargs <"$OTHER/file")" 'new more last'
    assert_equal "$(may "$OTHER/sub/file")" r
    revoke --write "$OTHER/file"
    assert_equal "$(may "$OTHER/file")" r
    as_user agentuser revert --yes
    assert_equal "$(cat "$OTHER/file")" one
}

@test "rights change under the agent's current directory" {
    user_sh 'echo a >file; mkdir sub; echo b >sub/file'
    start_agent
    revoke --write sub
    assert_equal "$(may file) $(may sub/file)" 'rw r'
    revoke --write .
    assert_equal "$(may file)" r
    grant --write . --write sub
    assert_equal "$(may file) $(may sub/file)" 'rw rw'
}

@test "a process that stands in a revoked directory can no longer write there" {
    user_sh 'mkdir sub; echo b >sub/file'
    make_repository
    cd sub
    start_agent
    assert_equal "$(may file)" rw
    revoke --write .
    assert_equal "$(may file)" r
    run revoke --read .
    [[ $(may file) == - ]] || assert_output_has 'may keep its rights'
}

@test "a file that is open for writing does not hold up a revocation" {
    start_agent --write "$OTHER"
    step "exec 4>>$OTHER/file; sleep 60 &>/dev/null &"
    revoke --write "$PROJECT" --write "$OTHER"
    assert_equal "$(may "$OTHER/sub/file")" r
}

@test "a private directory goes back to private" {
    start_agent --private "$OTHER"
    grant --write "$OTHER"
    assert_equal "$(may "$OTHER/file")" rw
    revoke --write "$OTHER"
    assert_equal "$(may "$OTHER/file")" -
    step "echo own >$OTHER/own"
}

@test "a resume keeps what was granted and revoked, and a bad path changes nothing" {
    start_agent
    refused grant --write "$OTHER" --read /no/such/path
    refused grant --read "$USER_HOME/.local/state/agentuser"
    assert_equal "$(may "$OTHER/file")" -
    assert_equal "$(grant --write "$OTHER" --json | jq -r '.zones[0].zone')" write
    revoke --write "$OTHER/sub"
    stop_agent
    refused grant --read "$OTHER"
    start_agent --continue
    assert_equal "$(may "$OTHER/file") $(may "$OTHER/sub/file")" 'rw -'
}

@test "a grant of the whole home keeps its secrets and agentuser's records hidden" {
    user_sh 'mkdir ~/.ssh; echo key >~/.ssh/id; echo a >file'
    start_agent
    grant --read "$USER_HOME"
    assert_equal "$(may "$OTHER/file") $(may "$USER_HOME/.ssh/id") $(may "$PROJECT/file")" 'r - rw'
    assert_equal "$(may "$USER_HOME/.local/state/agentuser/contexts/$CONTEXT/plan")" -
}

@test "rights change without the warden too" {
    METHOD=acl start_agent --no-undo
    grant --write "$OTHER"
    assert_equal "$(may "$OTHER/file")" rw
    revoke --write "$OTHER"
    assert_equal "$(may "$OTHER/file")" -
}
