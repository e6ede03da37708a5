#!/usr/bin/env bats
# A profile's limits, as they hold with cgroup v2. Only a guest's cgroups are the tests' to change.
# shellcheck disable=SC2016 # scripts for other shells

load ../system/helpers

CGROUPS=/sys/fs/cgroup

teardown() {
    common_teardown
    assert_equal "$(find $CGROUPS -name 'agent-*')" ""
}

start_limited() {
    printf '%s\n' '[limits]' "$@" >"$USER_HOME/limits.ini"
    start_agent -p "$USER_HOME/limits.ini"
    refused grep cgroup "$WORK/main.log"
}

# count FILE KEY: a figure of the agent's cgroup.
count() {
    awk -v key="$2" '$1 == key { print $2 }' "$CGROUPS/$ACCOUNT/$1"
}

@test "the memory cap is for all processes together, and the context outlives the one that is killed" {
    # Each dd holds its buffer until the other has filled its own.
    local hold='dd if=/dev/zero bs=40M count=1 status=none'
    local two="set -o pipefail; $hold | { head -c 1; $hold; cat; } >/dev/null"
    user_sh "$two"
    start_limited 'memory = 64M'
    step "$hold >/dev/null"
    run step "$two"
    assert_status 137
    (($(count memory.events oom_kill) > 0))
    step 'touch after'
}

@test "the cpu cap throttles a busy agent, whose priority stays" {
    start_limited 'cpu = 20%'
    assert_equal "$(<"$CGROUPS/$ACCOUNT/cpu.max")" "20000 100000"
    assert_equal "$(step nice)" 0
    local before
    before=$(count cpu.stat nr_throttled)
    step 'while :; do :; done &>/dev/null &'
    is_throttled() { (($(count cpu.stat nr_throttled) > before + 5)); }
    eventually is_throttled
}

@test "an agent can neither raise its caps nor leave them, and a second command is under them too" {
    start_limited 'memory = 200M' 'cpu = 150%'
    refused step "echo max >$CGROUPS/$ACCOUNT/memory.max"
    refused step 'echo $$ >/sys/fs/cgroup/cgroup.procs'
    assert_equal "$(as_user agentuser run --context "$CONTEXT" -- cat /proc/self/cgroup)" \
        "0::/$ACCOUNT"
}

@test "gc removes the cgroup of a context whose keeper was killed" {
    start_limited 'memory = 200M'
    [[ -d $CGROUPS/$ACCOUNT ]]
    kill -KILL "$(one-call listener "$STATE/live/$ACCOUNT/keeper")"
    run stop_agent
    as_user agentuser gc
    [[ ! -e $CGROUPS/$ACCOUNT ]]
}

@test "an agent stays in its caller's cgroup, whose limit may be lower than its cap" {
    mkdir $CGROUPS/tight
    printf '%s\n' '[limits]' 'memory = 1G' >"$USER_HOME/limits.ini"
    echo $BASHPID >$CGROUPS/tight/cgroup.procs
    run as_user agentuser run -p "$USER_HOME/limits.ini" -- cat /proc/self/cgroup
    echo $BASHPID >$CGROUPS/cgroup.procs
    eventually rmdir $CGROUPS/tight
    assert_output_has "the memory cap is for each process"
    assert_output_has 0::/tight
}
