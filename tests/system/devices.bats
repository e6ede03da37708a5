#!/usr/bin/env bats
# --device, on nodes of /dev/zero's driver.
# shellcheck disable=SC2016 # for eval

load helpers

DEV=/run/devices

setup() {
    common_setup
    mkdir -p $DEV
    mount -t tmpfs -o mode=755,dev devices $DEV
    cp /proc/self/mounts "$WORK/mounts"
    mkdir $DEV/dri
    local name
    for name in dri/{render,seat,closed} readable; do
        mknod -m 660 "$DEV/$name" c 1 5
    done
    chgrp crew $DEV/dri/render $DEV/readable
    chmod 640 $DEV/readable
    setfacl -m u:tester:rw $DEV/dri/seat
    ln -s dri/render $DEV/link
}

teardown() {
    local result=0
    common_teardown || result=1
    umount $DEV
    return $result
}

# The devices that open for reading and writing.
OPENED="cd $DEV; for it in dri/* readable; do if (: <>\$it) 2>/dev/null; then echo \$it; fi; done | xargs"

profile() {
    printf '%s\r\n' '[Services]' "$@" >"$USER_HOME/gpu.ini"
}

@test "a device is lent with the user's access to it and no more, and its node stays as it is" {
    remember $DEV
    assert_equal "$(agent_sh "$OPENED")" ''
    assert_equal "$(agent_sh --device $DEV/link "$OPENED")" dri/render
    start_agent --device $DEV/dri/ --device $DEV/readable
    assert_equal "$(step "$OPENED")" 'dri/render dri/seat'
    assert_equal "$(step "head -c 3 $DEV/readable | wc -c")" 3
    refused step "chmod 666 $DEV/readable"
    refused as outsider sh -c ": <$DEV/readable"
    refused as_user ls "$STATE/live/$ACCOUNT/devices"
    assert_unchanged
    stop_agent
    assert_equal "$(agent_sh --continue "$OPENED")" 'dri/render dri/seat'
    rm $DEV/dri/{render,seat}
    agent --continue -- true
}

# fails_with TEXT OPTION...
fails_with() {
    run agent "${@:2}" -- true
    assert_status 125
    assert_output_has "$1"
}

@test "what the user could not open is refused, and so is what is hidden or no device" {
    fails_with 'you may not open' --device $DEV/dri/closed
    fails_with 'is not a device' --device /etc/passwd
    fails_with 'No such file' --device $DEV/missing
    fails_with 'too much to lend' --device /dev
    fails_with 'it is hidden' --device $DEV/link --hide $DEV/dri
    LEVEL=basic fails_with 'namespaces are refused' --device $DEV/link
    mount -o remount,nodev $DEV
    fails_with 'no device that you may open' --device $DEV/link
    mount -o remount,dev $DEV
}

@test "a profile allows, denies or asks, and --dry-run, explain and the log tell" {
    profile "allow = Device  $DEV/dri" "deny = device $DEV/*/seat" "allow = device $DEV/missing"
    assert_equal "$(agent_sh -p ../gpu.ini "$OPENED")" dri/render
    as_user agentuser log | grep "service.*device $DEV/dri/render"
    as_user agentuser run -p ../gpu.ini --dry-run | grep -F "[services] allow = device $DEV/dri/render"
    assert_equal "$(as_user agentuser explain -p ../gpu.ini --json $DEV/link | jq -r .ruling)" allow
    assert_equal "$(as_user agentuser explain -p ../gpu.ini --json --service "device $DEV/dri/seat" |
        jq -r .ruling,.rule | xargs)" "deny $USER_HOME/gpu.ini:3"

    profile "ask = device $DEV/link"
    run as_user setsid -w agentuser run -q -p ../gpu.ini -- bash -c "$OPENED"
    assert_output_has 'is not lent, since nobody answered'
    assert_output_lacks $'\ndri/render'
    local answer='
import os, pty, sys
pid, terminal = pty.fork()
if not pid:
    os.execvp(sys.argv[2], sys.argv[2:])
seen = b""
while b"[y/N]" not in seen:
    seen += os.read(terminal, 99)
os.write(terminal, sys.argv[1].encode() + b"\n")
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))'
    local opens=(agentuser run -q -p ../gpu.ini -- bash -c ": <$DEV/link")
    as_user python3 -c "$answer" y "${opens[@]}"
    refused as_user python3 -c "$answer" n "${opens[@]}"
}

@test "a revoke takes a device back, by its own path or its folder's, and a resume does not lend it again" {
    start_agent --device $DEV/dri --device $DEV/readable
    as_user agentuser revoke "$CONTEXT" --read $DEV/dri/render
    assert_equal "$(step "$OPENED")" dri/seat
    as_user agentuser revoke "$CONTEXT" --read $DEV/dri
    assert_equal "$(step "$OPENED")" ''
    step "head -c 1 $DEV/readable >/dev/null"
    step "agentuser explain --json --service 'device $DEV/dri/seat'" | jq -e '.ruling == "deny"'
    stop_agent
    agent_sh --continue --sign "test -z \"\$($OPENED)\"; head -c 1 $DEV/readable >/dev/null"
    fails_with 'it is hidden (--revoke)' --continue --device $DEV/link
}

@test "a revoke of writing leaves no device open for writing" {
    start_agent --device $DEV/dri --device $DEV/readable
    as_user agentuser revoke "$CONTEXT" --write $DEV/link
    assert_equal "$(step "$OPENED")" dri/seat
    mv $DEV/dri/seat $DEV/unplugged
    run as_user agentuser revoke "$CONTEXT" --write $DEV
    assert_output_has 'seat, which is gone'
    mv $DEV/unplugged $DEV/dri/seat
    as_user agentuser revoke "$CONTEXT" --write $DEV
    assert_equal "$(step "$OPENED")" ''
    step "head -c 1 $DEV/readable >/dev/null"
}

@test "a device outlasts other grants and revokes" {
    user_sh 'mkdir ~/other'
    start_agent --device $DEV/link
    as_user agentuser grant "$CONTEXT" --write "$USER_HOME/other"
    as_user agentuser revoke "$CONTEXT" --read "$USER_HOME/other"
    assert_equal "$(step "$OPENED")" dri/render
    as_user agentuser grant "$CONTEXT" --write $DEV
    assert_equal "$(step "$OPENED")" dri/render
}

@test "a child loses a device with its parent, and one that starts later does not get it" {
    start_agent --device $DEV/dri
    step "agentuser run -q -- bash -c 'exec 7<>$DEV/link; touch opened; sleep 600' &>/dev/null &"
    eventually test -e opened
    run as_user agentuser revoke "$CONTEXT" --read $DEV/dri/render
    assert_output_has 'ended the child'
    assert_equal "$(step "agentuser run -q -- bash -c '$OPENED'")" dri/seat
    run step "agentuser run -q --hide $DEV/dri -- bash -c '$OPENED'"
    assert_equal "$status $output" '0 '
    run step "agentuser run -q --device $DEV/dri/render -- true"
    assert_output_has 'the parent context does not have that'
}

holders() {
    find /proc/[0-9]*/fd -lname "*/dri/render*" 2>/dev/null || true
}

@test "when a context ends or is destroyed, no node is left and nobody holds the device" {
    for ending in stop_agent 'as_user agentuser destroy $CONTEXT'; do
        start_agent --device $DEV/link
        step "setsid sleep 600 7<>$DEV/link &>/dev/null &
            agentuser run -q -- bash -c 'exec 7<>$DEV/link; touch opened; sleep 600' &>/dev/null &"
        eventually test -e opened
        [[ $(holders | wc -l) -ge 2 && $(find "$STATE" -type c | wc -l) == 2 ]]
        eval "$ending"
        assert_no_residue
        assert_equal "$(holders; find "$STATE" -type c)" ''
        rm opened
    done
    stop_agent || true
    assert_equal "$(agent_sh "$OPENED")" ''
}

@test "the administrator can forbid a device, and a child has its parent's and no other" {
    printf '[services]\ndeny = device %s\n' $DEV/dri >"$CONFIG"
    fails_with 'the administrator forbids' --device $DEV/link
    start_agent --device $DEV/readable
    step "agentuser run -q -- head -c 1 $DEV/readable >/dev/null"
    step "agentuser run -q --device $DEV/readable -- true"
    run step "agentuser run -q --device $DEV/dri/render -- true"
    assert_output_has 'the parent context does not have that'
    printf '[services]\ndeny = device\n' >"$CONFIG"
    fails_with 'the administrator forbids' --device $DEV/readable
}
