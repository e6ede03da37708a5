#!/usr/bin/env bats
# Contexts that an earlier release's keeper holds, after an upgrade. tests/upgrade runs this.

load ../system/helpers

setup() {
    common_setup
    user_sh 'mkdir kept; echo old | tee edited gone kept/file'
    remember --content .
    rm "$CONFIG" # An install keeps the one that is there.
    make -s -C "$SOURCE/$OLD_SOURCE" install
    ACCOUNT=$(as_user agentuser create --quiet --name long --protect kept)
    as_user agentuser run --quiet --context long -- sh -c 'rm gone; echo early >kept/early'
    KEEPER=$(pgrep -x agentuser-helpe)
    make -s -C "$SOURCE" install
    readlink "/proc/$KEEPER/exe" | grep deleted
    refused pgrep agentuser-warde
}

@test "it can be entered, marked, reverted and ended" {
    as_user agentuser checkpoint long
    assert_equal "$(as_user agentuser run --quiet --context long -- sh -c 'echo new >edited; whoami')" \
        "$ACCOUNT"
    as_user su "$ACCOUNT" -c "echo late >$PROJECT/late"
    assert_equal "$(as_user agentuser files long | grep -cE 'gone|early|edited|late')" 4
    as_user agentuser revert long --yes
    as_user agentuser destroy long
    assert_unchanged
}

@test "if its keeper is killed, gc ends it and it can be reverted" {
    kill -KILL "$KEEPER"
    eventually is_gone "$KEEPER"
    as_user agentuser gc
    as_user agentuser revert long --yes
    assert_unchanged
}
