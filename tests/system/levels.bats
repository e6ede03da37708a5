#!/usr/bin/env bats
# What differs between the full level and the basic one, where namespaces are refused.

load helpers

namespaces() {
    "$@" readlink /proc/self/ns/{mnt,pid,ipc}
}

@test "at the full level an agent has its own mount, pid and ipc namespaces" {
    assert_equal "$({ namespaces as_user && namespaces agent --; } | sort -u | wc -l)" 6
}

@test "at the full level the system is read-only and /tmp is the context's own" {
    install -d -m 777 /var/lib/open-to-all
    user_sh 'touch /var/lib/open-to-all/file /tmp/users-file'
    start_agent
    refused step 'touch /var/lib/open-to-all/new'
    refused step 'ls /tmp/users-file'
    step 'touch /tmp/agents-file'
    [[ ! -e /tmp/agents-file ]]
    rm -r /var/lib/open-to-all /tmp/users-file
}

@test "where namespaces are refused a run works, and says even with --quiet that it is basic" {
    LEVEL=basic refused as root unshare --mount true
    run agent -- true
    assert_output_lacks basic
    LEVEL=basic run agent -- touch made
    assert_status 0
    assert_output_has basic
    assert_equal "$(stat -c %U made)" tester
}

@test "at both levels the rest of the home, and other homes, are closed even if open to all" {
    user_sh 'mkdir ~/other; echo text | tee ~/file ~/other/file'
    as peer sh -c 'echo text >~/file'
    remember "$USER_HOME"/{file,other} /home/peer
    for LEVEL in full basic; do
        for path in "$USER_HOME"/{file,other/file} /home/peer/file; do
            as outsider cat "$path"
            refused agent -- cat "$path"
        done
    done
    assert_unchanged
}

@test "at both levels an agent cannot reach the record of what it did" {
    for LEVEL in full basic; do
        start_agent --write "$USER_HOME"
        local journal
        journal=$(find "$USER_HOME" -path "*$CONTEXT/journal")
        as_user cat "$journal" >/dev/null
        refused step "cat $journal"
        refused step "echo >>$journal"
        stop_agent
    done
}

@test "at the basic level the agent's files in shared temporary directories are swept away" {
    user_sh 'touch /tmp/users-file'
    LEVEL=basic agent_sh 'mkdir /tmp/made; touch /tmp/made/file /var/tmp/made /dev/shm/made'
    [[ ! -e /tmp/made && ! -e /var/tmp/made && ! -e /dev/shm/made ]]
    rm /tmp/users-file
}

@test "with no warden at the basic level, a program that the agent leaves alone keeps its capabilities" {
    local net_raw=0x0100000200200000000000000000000000000000
    user_sh 'cp /bin/true program; touch other'
    make_repository
    setfattr -n security.capability -v $net_raw program
    LEVEL=basic agent --no-undo -- mv other moved
    assert_equal "$(getfattr -n security.capability -e hex program | grep -o '0x.*')" $net_raw
}
