#!/usr/bin/env bats
# --device, on nodes of /dev/zero's driver.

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
