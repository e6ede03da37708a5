#!/usr/bin/env bats
# One of our processes is killed, or one of its system calls fails, at each step in turn. To stay
# quick this takes every STRIDE-th step, from one that SEED picks; STRIDE=1 takes them all.
# shellcheck disable=SC2016 # scripts for other shells

load helpers

# shellcheck disable=SC2034 # bats reads it
BATS_TEST_TIMEOUT=$((800 * ${PATIENCE:-1}))
WORKLOAD='echo new >>edited; rm gone; mv dir moved; mkdir made; echo new >made/file
    chmod 600 mode; echo new >kept/new; echo new >../private/new; ! echo new >>kept/open'

plant() {
    user_sh 'mkdir dir kept ../private; chmod 777 kept
        for name in edited gone mode dir/file kept/open kept/closed; do echo "$name" >$name; done
        chmod 666 kept/open; chmod 600 kept/closed; setfacl -m u:peer:rw,m::r kept/closed'
    remember --content "$PROJECT" "$USER_HOME/private"
    RUN=(agentuser run -q --protect kept --private ../private)
}

# faulty PROGRAM STEP FAULT COMMAND...: fails once STEP is past the last one.
faulty() {
    local code=0
    echo "$1: $3 at step $2" >&2
    become tester
    timeout -k 5 "$COMMAND_TIME_LIMIT" inject "${@:1:3}" "${BECOME[@]}" "${@:4}" </dev/null 3>&- || code=$?
    ((code == 0 || code == 3)) || complain "status $code: it hung or could not be traced" || exit
    return $code
}

# After gc nothing of the account is left, and a revert gives the tree back.
assert_recovers() {
    as_user agentuser gc >/dev/null
    assert_no_residue
    as_user agentuser revert --yes >/dev/null || true
    assert_unchanged
    rm -rf "$USER_HOME/.local/state"
}

# each_step STRIDE FUNCTION ARGUMENT...: calls the function with a step first, while it sets MORE.
each_step() {
    local stride=${STRIDE:-$1} step
    plant
    MORE=1
    for ((step = ${SEED:-1} % stride + 1; MORE; step += stride)); do
        "$2" $step "${@:3}"
        assert_recovers
    done
    ((step > stride + stride + 1)) || complain "only one step was ever reached"
}

# in_run STEP PROGRAM METHOD FAULT...: the faults take turns.
in_run() {
    local faults=("${@:4}")
    faulty "$2" "$1" "${faults[$1 % ${#faults[@]}]}" "${RUN[@]}" --method "$3" -- \
        bash -c "$WORKLOAD" || MORE=0
}

# in_gc STEP FAULT...
in_gc() {
    local faults=("${@:2}")
    METHOD=acl start_agent -q --protect kept --private ../private
    step "$WORKLOAD" >/dev/null
    as_user agentuser files >/dev/null
    local keeper
    keeper=$(pgrep -o -P "$CLI_PID")
    kill -KILL "$CLI_PID" "$keeper"
    stop_agent || true
    eventually is_gone "$keeper"
    faulty agentuser-helper "$1" "${faults[$1 % ${#faults[@]}]}" agentuser gc || MORE=0
}

# in_revert STEP FAULT...
in_revert() {
    local faults=("${@:2}")
    as_user "${RUN[@]}" -- bash -c "$WORKLOAD" 2>/dev/null
    faulty agentuser "$1" "${faults[$1 % ${#faults[@]}]}" agentuser revert --yes || MORE=0
}

# in_broker STEP FAULT...: the user says no to each question, and one of two servers is listed.
in_broker() {
    local faults=("${@:2}")
    faulty agentuser-broker "$1" "${faults[$1 % ${#faults[@]}]}" "${RUN[@]}" -p ../refusing.ini \
        --ask dir --net 127.0.0.2:8080 -- bash -c "$ASKING" >"$WORK/output" || MORE=0
    refused grep -E 'opened|unlisted' "$WORK/output" "$WORK/served"
    assert_equal "$(<dir/file)" dir/file
}

ASKING='echo new >>dir/file && echo opened; rm -f dir/file && echo opened
    agentuser-request read ~tester/closed; cat ~tester/closed
    for port in 8080 8081; do
        curl -sf -m 20 http://127.0.0.2:$port; curl -sf -m 20 --noproxy "*" http://127.0.0.2:$port
    done; true'

# in_marking STEP FAULT...
in_marking() {
    local faults=("${@:2}")
    faulty agentuser-broker "$1" "${faults[$1 % ${#faults[@]}]}" agentuser run -q \
        -p ../sensitive.ini -- cp dir/file copy || MORE=0
    [[ ! -s copy ]] || [[ $(as_user agentuser-tag get --json copy | jq '.files[0].mark') == \"* ]]
}

# serve PORT WORD: answers with that word, and notes it.
serve() {
    printf '%s\n' 'while read -r line && ((${#line} > 1)); do :; done' \
        "printf 'HTTP/1.0 200 OK\\r\\n\\r\\n'; echo $2 | tee -a $WORK/served" >"$WORK/$2"
    socat "TCP-LISTEN:$1,bind=127.0.0.2,reuseaddr,fork" "EXEC:bash $WORK/$2" 2>/dev/null 3>&- &
    SERVERS+=($!)
    eventually curl -sf "http://127.0.0.2:$1"
}

# in_gate STEP FAULT...
in_gate() {
    local faults=("${@:2}")
    [[ -e ../private/old ]] || {
        user_sh 'echo opened >../private/old'
        remember --content "$PROJECT" "$USER_HOME/private"
    }
    faulty agentuser-gate "$1" "${faults[$1 % ${#faults[@]}]}" "${RUN[@]}" -- bash -c '
        cat ../private/old; echo new >../private/new; cat ../private/{old,new,old}; echo finished' \
        >"$WORK/output" || MORE=0
    refused grep opened "$WORK/output"
}

teardown() {
    [[ -z ${SERVERS-} ]] || kill "${SERVERS[@]}"
    common_teardown
}

ERRORS=(ENOSPC EIO ENOMEM EMFILE)

@test "killing the keeper at any step loses nothing, under the view" {
    each_step 13 in_run agentuser-helper auto kill
}

@test "killing the keeper at any step loses nothing, under ACL grants" {
    each_step 13 in_run agentuser-helper acl kill
}

@test "a system call of the keeper's that fails loses nothing, under the view" {
    each_step 13 in_run agentuser-helper auto "${ERRORS[@]}"
}

@test "a system call of the keeper's that fails loses nothing, under ACL grants" {
    each_step 13 in_run agentuser-helper acl "${ERRORS[@]}"
}

@test "no message that the keeper fails to send leaves anyone waiting" {
    each_step 1 in_run agentuser-helper:sending auto ENOMEM
}

@test "no message that the command fails to send leaves anyone waiting" {
    each_step 1 in_run agentuser:sending auto ENOMEM
}

@test "no message that the usher fails to send leaves anyone waiting" {
    each_step 1 in_run agentuser-usher:sending auto ENOMEM
}

@test "killing the command or failing its calls at any step loses nothing" {
    each_step 23 in_run agentuser auto kill "${ERRORS[@]}"
}

@test "killing the usher or failing its calls at any step loses nothing" {
    each_step 3 in_run agentuser-usher auto kill "${ERRORS[@]}"
}

@test "killing the broker or failing its calls at any step opens nothing" {
    serve 8080 listed
    serve 8081 unlisted
    : >"$WORK/served"
    user_sh 'echo opened >~/closed; printf "[profile]\nask-with = /bin/echo no\nask-timeout = 3s\n" \
        >~/refusing.ini'
    each_step 3 in_broker kill "${ERRORS[@]}"
    # The last run met no fault.
    assert_equal "$(<"$WORK/output")" listed
}

@test "whichever call of the broker's fails, a copy of a sensitive file is marked or never made" {
    printf '[paths]\nsensitive = dir\n' >../sensitive.ini
    each_step 1 in_marking "${ERRORS[@]}"
}

@test "killing the gate's process at any step opens no private file" {
    each_step 1 in_gate kill
    assert_equal "$(<"$WORK/output")" $'new\nfinished'
}

@test "a system call of the gate's that fails opens no private file" {
    each_step 1 in_gate "${ERRORS[@]}"
}

@test "a gc that is killed or fails at any step is completed by the next" {
    each_step 11 in_gc kill "${ERRORS[@]}"
}

@test "a revert that is killed or fails at any step is completed by the next" {
    each_step 7 in_revert kill "${ERRORS[@]}"
}
