#!/usr/bin/env bats
# No process that hears the agent has privilege, and root takes the warden's word for nothing.
# variants: auto acl basic
# shellcheck disable=SC2016 # scripts for other shells

load helpers
load separation

WARDEN=/usr/local/libexec/agentuser/agentuser-warden

teardown() {
    [[ ! -e $WARDEN.real ]] || mv "$WARDEN.real" "$WARDEN"
    common_teardown
}

# field NAME STATUS_FILE
field() {
    awk -v name="$1:" '$1 == name { $1 = ""; print substr($0, 2) }' "$2"
}

# Starts a context whose warden sends these lines, and gives the keeper's answers.
lie() {
    printf '%s\n' "$@" >"$WORK/lies"
    mv "$WARDEN" "$WARDEN.real"
    printf '#!/bin/sh\nexec /usr/local/bin/liar %s %s\n' "$WORK/lies" "$WORK/answers" >"$WARDEN"
    chmod 755 "$WARDEN"
    as_user agentuser run --quiet --method acl -- true 2>/dev/null && return 1
    xargs <"$WORK/answers"
}

@test "only the keeper is root, and it holds nothing on which the agent speaks" {
    local options=(--net none) expected='broke gate helpe usher warde' pid task name names=()
    user_sh 'mkdir ../private; printf "[profile]\nask-with = /bin/echo no\n" >~/asking.ini'
    [[ $LEVEL == full ]] || options=() expected=${expected/gate /}
    start_agent --private ../private --ask . -p "$USER_HOME/asking.ini" "${options[@]}"
    step 'touch new; agentuser-request read ~tester/asking.ini || true; agentuser checkpoint'
    for pid in $(pgrep '^agentuser-'); do
        name=$(<"/proc/$pid/comm")
        names+=("${name#agentuser-}")
        [[ $name != agentuser-helpe ]] || continue
        for task in "/proc/$pid"/task/*/status; do
            refused grep -E '^(Uid|Gid|Groups):.*\b0\b' "$task"
            assert_equal "$name $(field CapPrm "$task") $(field CapAmb "$task")" \
                "$name 0000000000000000 0000000000000000"
            [[ $name == agentuser-broke ]] ||
                assert_equal "$name $(field NoNewPrivs "$task") $(field Seccomp "$task")" "$name 1 2"
        done
    done
    assert_equal "$(printf '%s\n' "${names[@]}" | sort -u | xargs)" "$expected"

    pid=$(pgrep -x agentuser-helpe)
    find "/proc/$(warden_pid)/fd" -lname '*seccomp*' | grep .
    assert_equal "$(find "/proc/$pid/fd" -lname '*seccomp*')" ''
    assert_equal "$(ss -xlpH src "$STATE/live/$ACCOUNT/keeper" | grep -o '"agentuser[^"]*"')" \
        '"agentuser-warde"'
    assert_equal "$(field Threads "/proc/$pid/status")" 1
    # CAP_NET_ADMIN, CAP_NET_RAW, CAP_SYS_MODULE, CAP_SYS_RAWIO, CAP_SYS_BOOT and CAP_MKNOD.
    local unused=$((1 << 12 | 1 << 13 | 1 << 16 | 1 << 17 | 1 << 22 | 1 << 27))
    assert_equal $((0x$(field CapPrm "/proc/$pid/status") & unused)) 0
    assert_equal $((0x$(field CapBnd "/proc/$pid/status") & unused)) 0
}

@test "an agent that is not dumpable is recorded like any other" {
    # Root in a plain container may not look at such a process either, so its changes are refused.
    if [[ $LEVEL == basic ]]; then
        refused agent -- perl -e "$(not_dumpable)"' open(my $file, ">", "new") or exit 1'
        [[ ! -e new ]]
    else
        changes_are_reverted "$(not_dumpable)"
    fi
}

@test "a warden that the user stops goes on, and one that is killed ends a run that can be reverted" {
    user_sh 'echo old | tee edited gone'
    remember --content .
    start_agent
    as_user kill -STOP "$(warden_pid)"
    step 'echo new | tee edited made; rm gone'
    as_user kill -KILL "$(warden_pid)"
    eventually is_gone "$CLI_PID"
    stop_agent || true
    grep 'warden was killed' "$WORK/main.log"
    assert_no_residue
    as_user agentuser revert --yes
    assert_unchanged
}

@test "a warden that is stopped again and again does not put off the end" {
    start_agent
    become tester
    "${BECOME[@]}" sh -c 'while kill -STOP "$0"; do sleep 0.3; done' "$(warden_pid)" 2>/dev/null 3>&- &
    as_user agentuser destroy "$CONTEXT"
    wait $!
    assert_no_residue
}

@test "a stopped warden does not outlive its keeper" {
    local keeper warden
    start_agent
    keeper=$(pgrep -x agentuser-helpe) warden=$(warden_pid)
    kill -STOP "$keeper" "$warden"
    kill -KILL "$keeper"
    eventually is_gone "$warden"
    stop_agent || true
    as_user agentuser gc
}

@test "a lying warden gets no file, process or right that the user could not have" {
    user_sh 'echo mine | tee mine ~/outside; chmod 0 mine'
    install -m 600 /dev/null roots
    install -d -m 700 closed
    remember --content . "$USER_HOME/outside"
    local inode zone lies=()
    inode=$(stat -c %i roots)
    # The first two show that the same requests work on the user's own file.
    run lie $'reopen 0 % % %\t'"$PROJECT/mine" $'step 0 mine % %\t'"$PROJECT" \
        $'reopen 0 % % %\t'"$PROJECT/roots" $'xattrs 0 % % %\t'"$PROJECT/roots" \
        $'label 0 user.agentuser.id x %\t'"$PROJECT/roots" $'label 0 trusted.x x %\t'"$PROJECT/mine" \
        $'step 0 . % %\t'"$PROJECT/closed" $'step 0 .. % %\t'"$PROJECT" \
        $'step 0 closed/. % %\t'"$PROJECT" $'lease 0 % % %\t'"$PROJECT/roots" \
        $'reopen 0 % % %\t/proc/self/mem' 'peek 1 mem % %' 'peek 1 root % %' \
        'audit 0 end agent forged' $'note 0 % % %\town not/../clean'
    assert_equal "$output" "done done$(printf ' error%.0s' {1..13})"
    assert_unchanged

    # These are answered with done. A grant or a loan would show in the ctime.
    rm "$WORK/answers"
    mv "$WARDEN.real" "$WARDEN"
    stat -c %z roots "$USER_HOME/outside" >"$WORK/times"
    lies=($'return 0 % % %\t'"$PROJECT/roots" $'lend 0 % % %\tlend '"$PROJECT/roots"
        $'lend 1 % % %\tlend '"$USER_HOME/outside" $'lend 1 % % %\tlend '"$PROJECT/../outside")
    for zone in $(seq 0 "$(as_user agentuser run --dry-run --json -- true | jq '.zones | length')"); do
        lies+=("grant $zone % % %"$'\t'"grant $PROJECT/roots $inode 6 0 1")
    done
    run lie "${lies[@]}"
    [[ $output == 'done done done done done'* ]]
    assert_equal "$(stat -c %z roots "$USER_HOME/outside")" "$(<"$WORK/times")"
}

@test "a lying warden has nothing mounted but the copies in its store" {
    user_sh 'echo mine | tee mine ~/outside'
    # From STORES/UUID/held.
    run lie "hold 0 % $PROJECT/mine %"$'\t'"$USER_HOME/outside" \
        "hold 0 ../../../../../../outside $PROJECT/mine %" "hold 0 $USER_HOME/outside $PROJECT/mine %"
    assert_equal "$output" 'error error error'
}

@test "what a lying warden had lent is taken back, and an unknown request ends the context" {
    user_sh 'echo mine >mine'
    remember --content .
    local changed
    changed=$(stat -c %z mine)
    run lie $'lend 0 % % %\tlend '"$PROJECT/mine" 'mount 0 % % %' 'zones 0 % % %'
    # It may be killed before it has written down the refusal.
    [[ $output =~ ^done( error)?( gone)?$ ]]
    [[ $(stat -c %z mine) != "$changed" ]]
    assert_unchanged
}

@test "the warden and the gate, started by hand, do nothing" {
    run as_user "$WARDEN"
    assert_status 125
    run as_user "${WARDEN%/*}/agentuser-gate"
    assert_status 125
    as_user touch /tmp/users
    run as_user "${WARDEN%/*}/agentuser-usher" clear /tmp
    assert_status 125
    rm /tmp/users
}
