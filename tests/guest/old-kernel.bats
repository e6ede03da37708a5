#!/usr/bin/env bats
# What agentuser does without a feature of the kernel's.

load ../system/helpers

LEASES=/proc/sys/fs/leases-enable

teardown() {
    [[ -z ${SERVER-} ]] || kill "$SERVER"
    [[ -z ${WORK-} ]] || echo 1 >$LEASES
    common_teardown
}

@test "abstract sockets are closed or said to be open, and --net none closes them" {
    become tester
    "${BECOME[@]}" socat ABSTRACT-LISTEN:users,fork /dev/null 3>&- &
    SERVER=$!
    eventually as outsider socat -u /dev/null ABSTRACT-CONNECT:users
    run as_user agentuser run -- socat -u /dev/null ABSTRACT-CONNECT:users
    if printf '%s\n' 6.12 "$(uname -r)" | sort -CV; then
        assert_status 1
    else
        assert_status 0
        assert_output_has "no Landlock scopes"
    fi
    run as_user agentuser run --net none -- socat -u /dev/null ABSTRACT-CONNECT:users
    assert_output_has "Connection refused"
    assert_output_lacks Landlock
}

@test "without leases a run is still reverted, and a later edit is still a conflict" {
    echo 0 >$LEASES
    user_sh 'echo old | tee changed edited gone'
    agent_sh 'echo agent | tee changed edited new; rm gone'
    user_sh 'echo user >edited'
    refused as_user agentuser revert --yes
    assert_equal "$(echo *) $(cat changed edited gone | xargs)" "changed edited gone old user old"
}
