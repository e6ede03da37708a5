# The timer, and limits where systemd is in charge of the cgroups.
# shellcheck shell=bash disable=SC2016 # scripts for other shells

CGROUPS=/sys/fs/cgroup
# Each dd holds its buffer until the other has filled its own.
HOLD='dd if=/dev/zero bs=40M count=1 status=none'
HOLD_TWO="set -o pipefail; $HOLD | { head -c 1; $HOLD; cat; } >/dev/null"

limit() {
    mkdir -p ~/limited
    cd ~/limited || return
    printf '%s\n' '[limits]' "$@" >~/limits.ini
}

has_no_scope() {
    [[ -z $(find $CGROUPS -name 'agentuser*' ! -name 'agentuser-gc.*') ]]
}

caps_hold() {
    local own status=0
    limit 'memory = 64M' 'cpu = 90%'
    agentuser create --name capped -p ~/limits.ini
    own=$(agentuser run --context capped -- cut -d : -f 3 /proc/self/cgroup)
    [[ $own == "$1"/*agentuser-*.scope/agent-* ]] || same "$own" "a scope below $1"
    same "$(cat "$CGROUPS$own"/{memory.max,cpu.max})" $'67108864\n90000 100000'
    refused agentuser run --context capped -- sh -c "echo max >$CGROUPS$own/memory.max"
    agentuser run --context capped -- bash -c "$HOLD_TWO" || status=$?
    same $status 137
    agentuser run --context capped -- bash -c "$HOLD >/dev/null"
    agentuser destroy capped
    eventually has_no_scope
}

child_is_capped() {
    local status=0
    limit 'memory = 64M'
    agentuser run -p ~/limits.ini -- agentuser run -- bash -c "$HOLD >/dev/null"
    agentuser run -p ~/limits.ini -- agentuser run -- bash -c "$HOLD_TWO" || status=$?
    same $status 137
    eventually has_no_scope
}

# The profile allows more than the cgroup of the command does.
stays_under() {
    local output
    limit 'memory = 1G'
    output=$("$@" agentuser run -p ~/limits.ini -- cat /proc/self/cgroup 2>&1)
    [[ $output == *'the memory cap is for each process'*/tight.s* ]] || same "$output" "a notice, and tight"
}

slice_binds() {
    local status=0
    limit 'memory = 1G'
    agentuser run -p ~/limits.ini -- dd if=/dev/zero of=/dev/null bs=300M count=1 || status=$?
    same $status 137
}

administrator_limit_holds() {
    local slice
    slice=user-$(id -u tester).slice
    systemctl set-property --runtime "$slice" MemoryMax=200M
    logged_in tester slice_binds
    systemctl set-property --runtime "$slice" MemoryMax=infinity
}

create_context() {
    limit
    agentuser create --name orphan
}

timer_collects() {
    local keeper
    systemctl is-active agentuser-gc.timer
    logged_in tester create_context
    keeper=$(one-call listener "$STATE"/live/agent-*/keeper)
    kill -KILL "$keeper"
    refused no_context_is_live
    date -s '+16 minutes'
    eventually no_context_is_live
    date -s '-16 minutes'
}

main() {
    check "caps hold, in a scope of the user's systemd" \
        logged_in tester caps_hold "/user.slice/user-$(id -u tester).slice"
    check "root's caps hold, in a scope of the system's" caps_hold ""
    check "a child context has its parent's caps" logged_in tester child_is_capped
    check "a limit on the user's slice binds an agent whose cap is higher" administrator_limit_holds
    check "an agent stays in a scope that has a limit" \
        logged_in tester stays_under systemd-run --user --scope -q --unit tight -p MemoryMax=300M
    check "and in a service that has one" logged_in root stays_under \
        systemd-run -q --pipe --same-dir --unit tight -p MemoryMax=300M
    check "the timer ends an orphan at the next quarter of an hour" timer_collects
}
