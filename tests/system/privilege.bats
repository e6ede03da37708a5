#!/usr/bin/env bats
# What root's own powers must not do for a user or an agent, and what neither may do to root.
# shellcheck disable=SC2016 # the scripts are for the agent's shell

load helpers

setup() {
    common_setup
    user_sh 'mkdir -p ~/.config/agentuser/profiles'
}

teardown() {
    if [[ -n ${MOUNTED-} ]]; then umount --lazy "$MOUNTED"; fi
    common_teardown
}

# profile LINE...: the profile "p".
profile() {
    printf '%s\n' "$@" | as_user tee "$USER_HOME"/.config/agentuser/profiles/p.ini >/dev/null
}

@test "what a mount covers stays covered in a private or a sensitive zone" {
    user_sh 'mkdir -p "data/a disk"; echo secret >"data/a disk/covered"; touch data/plain'
    MOUNTED="$PROJECT/data/a disk"
    mount -t tmpfs -o mode=755 disk "$MOUNTED"
    run agent_sh --private data 'ls -R data'
    assert_output_has plain
    assert_output_lacks covered
    profile '[paths]' 'sensitive = data' '[network]' 'allow = 127.0.0.1:1'
    run agent_sh -p p 'ls -R data'
    assert_output_has plain
    assert_output_lacks covered
}

@test "the agent gets no user namespace, in which it could free a hidden or guarded name" {
    as_user unshare -rm true
    run agent -- unshare -rm true
    assert_status 1
    assert_output_has "Operation not permitted"
}

@test "the warden's errors tell nothing of hidden names by way of /proc" {
    user_sh 'mkdir ~/hidden; touch ~/hidden/there'
    local script='for name in there missing; do
            (: >"/proc/self/../1/root$1/hidden/$name/x") 2>&1 | sed "s/.*: //"
        done | uniq'
    assert_equal "$(as root bash -c "$script" bash "$USER_HOME" | wc -l)" 2
    assert_equal "$(agent -- bash -c "$script" bash "$USER_HOME" | wc -l)" 1
}

@test "an approved program is read with the agent's groups, not the user's" {
    profile '[profile]' 'exec = deny'
    MOUNTED=/run/privilege-disk
    mkdir -p $MOUNTED
    mount -t tmpfs -o mode=755,noexec disk "$MOUNTED"
    install -m 755 /bin/true "$MOUNTED/open"
    install -m 750 -g crew /bin/true "$MOUNTED/closed"
    as_user cmp "$MOUNTED"/{open,closed}
    start_agent -p p
    as_user agentuser approve "$CONTEXT" --exec "$MOUNTED/open"
    refused as_user agentuser approve "$CONTEXT" --exec "$MOUNTED/closed"
    refused step "cat $MOUNTED/closed >/dev/null"
}

@test "a descriptor that is slow to close does not put off the end" {
    start_agent
    local socket=$STATE/live/$ACCOUNT/keeper keeper warden
    keeper=$(one-call listener "$socket")
    warden=$(warden_pid -P "$keeper")
    step "one-call send-lingering $socket >sent 2>&1 &"
    eventually pgrep -u "$ACCOUNT_UID" -r T -x one-call
    # The warden reads nothing until the sender has closed its copy, so the last close is its own.
    # A keeper that runs would continue it.
    kill -STOP "$keeper" "$warden"
    eventually warden_pid -P "$keeper" -r T
    kill -CONT "$(pgrep -u "$ACCOUNT_UID" -x one-call)"
    run eventually grep -qx sent sent
    kill -CONT "$warden" "$keeper"
    assert_status 0
    COMMAND_TIME_LIMIT=20 as_user agentuser destroy "$CONTEXT"
    assert_no_residue
}

@test "a process of the account that stops or kills all others does not put off the end" {
    local signal
    for signal in STOP KILL; do
        ACCOUNT=$(as_user agentuser create --quiet)
        ACCOUNT_UID=$(id -u "$ACCOUNT")
        # It waits for the end to begin, which is when the usher dies.
        timeout -s KILL 25 nice -n -20 \
            setpriv --reuid "$ACCOUNT_UID" --regid "$ACCOUNT_UID" --clear-groups \
            perl -e '$| = 1; print "ready\n"; 1 while -e "/proc/$ARGV[1]"; kill $ARGV[0], -1 while 1' \
            $signal "$(pgrep -u "$ACCOUNT_UID")" >"$WORK/$signal" 3>&- &
        eventually grep -q ready "$WORK/$signal"
        COMMAND_TIME_LIMIT=20 as_user agentuser destroy "$ACCOUNT"
        wait $! || true
    done
}

@test "a home goes with all that the agent closed in it, but not with what only root could remove" {
    local home
    ACCOUNT=$(as_user agentuser create --quiet)
    home=$STATE/live/$ACCOUNT/home
    setpriv --reuid "$ACCOUNT" --regid "$ACCOUNT" --clear-groups \
        sh -ec 'cd "$0"; mkdir -p closed/inner; touch closed/inner/file; chmod 0 closed/inner closed
            chmod 777 .' "$home"
    as_user mkdir -m 777 "$home/planted"
    install -D /dev/null "$home/planted/roots/file"
    run as_user agentuser destroy "$ACCOUNT"
    ((status != 0))
    assert_output_has "cannot remove $home/planted"
    rm "$home/planted/roots/file"
    as_user agentuser gc
    [[ ! -e $home ]]
}

@test "a ledger that has reached its limit stops the changes that would add to it" {
    METHOD=acl start_agent
    step 'touch first'
    as_user agentuser files >/dev/null
    local ledger=$STATE/ledgers/$ACCOUNT_UID size
    size=$(stat -c %s "$ledger")
    truncate -s 1G "$ledger"
    # A new file is noted once it is there, so it is a later change that is refused.
    run step 'for i in {1..100}; do touch later$i; sleep 0.1; done'
    truncate -s "$size" "$ledger"
    assert_output_has 'quota'
    step 'touch last'
}
