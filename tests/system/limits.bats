# A profile's limits, as they hold without cgroups.
# shellcheck disable=SC2016 # scripts for other shells

load helpers

PROFILE=$USER_HOME/limits.ini

# The machine's own cgroups are out of reach, whatever it has.
setup() {
    [[ -d /run/sandbox ]] && mount -t tmpfs -o ro none /sys/fs/cgroup && common_setup
}

teardown() {
    local result=0
    common_teardown || result=1
    [[ -z ${WORK-} ]] || umount /sys/fs/cgroup
    return $result
}

limits() {
    printf '%s\n' '[limits]' "$@" >"$PROFILE"
}

limited() {
    agent_sh -p "$PROFILE" "$@"
}

@test "a dry run shows the limits, and none lifts the default one" {
    run as_user agentuser run --dry-run
    assert_output_has "processes = 4096"
    limits 'processes = None' 'memory = 1G' 'cpu = 150%' 'cpu-time = 2m' 'file-size = 1K' 'tmp = 1M'
    assert_equal "$(as_user agentuser run --dry-run --json -p "$PROFILE" | jq -c '[.limits[]]')" \
        '[null,1073741824,150,120,1024,1048576]'
}

@test "a bad limit is refused, with its line" {
    local line
    for line in 'processes = 0' 'memory = lots' 'cpu = %' 'cpu = 9999999999' 'cpu-time = -1s'; do
        limits "$line"
        run limited true
        assert_status 125
        assert_output_has limits.ini:2
    done
}

@test "the limit on processes holds" {
    local script='perl -e "for (1..40) { defined(\$p = fork) or exit 1; \$p or sleep(20), exit }"'
    agent_sh "$script"
    limits 'processes = 20'
    refused limited "$script"
}

# ASan cannot start under a cap on a process's memory.
# bats test_tags=no-sanitize
@test "memory is capped for each process and cpu by priority, with a notice" {
    local script='dd if=/dev/zero of=/dev/null bs=100M count=1'
    agent_sh "$script"
    limits 'memory = 50M' 'cpu = 50%'
    refused limited "$script"
    run as_user agentuser run -p "$PROFILE" -- sh -c 'echo "niceness $(nice)"'
    assert_output_has "there is no cgroup v2"
    assert_output_has "niceness 19"
}

@test "a process is killed when its processor time is used up" {
    limits 'cpu-time = 1s'
    run limited 'while :; do :; done'
    assert_status 137
}

@test "the limit on file size holds, cannot be raised, and is kept on resume" {
    limits 'file-size = 64K'
    run limited 'ulimit -f unlimited || head -c 1M /dev/zero >first'
    assert_equal "$(stat -c %s first)" 65536
    limits 'file-size = none'
    run agent_sh --continue 'head -c 1M /dev/zero >second'
    assert_equal "$(stat -c %s second)" 65536
    limited --continue 'head -c 1M /dev/zero >third'
}

@test "a full /tmp stays inside" {
    limits 'tmp = 1M'
    start_agent -p "$PROFILE"
    run step 'head -c 2M /dev/zero >/tmp/flood'
    assert_output_has "No space left"
    user_sh 'test ! -e /tmp/flood; head -c 2M /dev/zero >/tmp/mine; rm /tmp/mine'
    stop_agent
}

# ASan cannot start under a cap on a process's memory.
# bats test_tags=no-sanitize
@test "a fork bomb stays inside, and its context ends cleanly" {
    limits 'processes = 24' 'cpu-time = 5s' 'memory = 64M' 'cpu = 10%'
    start_agent -p "$PROFILE" --ttl 30s
    # The kernel counts three threads of the warden's too.
    assert_equal "$(step 'ulimit -Hu')" 27
    step 'perl -e "alarm 20; \$end = time + 20;
        while (time < \$end) { defined fork or select undef, undef, undef, 0.01 }" &>/dev/null &'
    count_is_near_cap() { (($(pgrep -c -u "$ACCOUNT_UID") >= 20)); }
    eventually count_is_near_cap
    (($(pgrep -c -u "$ACCOUNT_UID") <= 24))
    as_user agentuser destroy "$CONTEXT"
    refused pgrep -u "$ACCOUNT_UID"
}

@test "an expired context is stopped while its agent is busy" {
    run agent_sh --ttl 2s 'trap "" TERM HUP; while :; do echo >file; rm file; done'
    ((status != 0 && status != 124))
    assert_equal "$(as_user agentuser log --json | jq -rs 'last | .detail')" expired
}
