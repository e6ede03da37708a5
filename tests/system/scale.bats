#!/usr/bin/env bats
# Many contexts, at once and in a row, and what happens when something runs out.
# shellcheck disable=SC2016 # scripts for other shells

load helpers

# shellcheck disable=SC2034 # bats and helpers.bash read them
BATS_TEST_TIMEOUT=400 COMMAND_TIME_LIMIT=300
STORES=$USER_HOME/.local/state/agentuser/contexts

teardown() {
    [[ -z ${SMALL_DISK-} ]] || umount "$SMALL_DISK"
    common_teardown
}

@test "200 contexts of four users live at once, each with a uid of its own" {
    printf '[access]\nusers = outsider\n' >"$CONFIG"
    local users=(tester peer outsider root) user number jobs=() home
    for user in "${users[@]}"; do
        as "$user" sh -c 'mkdir -p ~/project ~/kept; touch ~/kept/old'
    done
    remember /root/kept /home/*/kept
    # Each agent waits for the end of this pipe. A user's agents share their directories.
    mkfifo "$WORK/hold"
    exec 8<>"$WORK/hold"
    exec 9<"$WORK/hold"
    for number in {0..199}; do
        user=${users[number % 4]} home=/home/$user
        [[ $user != root ]] || home=/root
        METHOD=auto
        ((number % 5)) || METHOD=acl
        as "$user" env -C "$home/project" agentuser run -q --method $METHOD --protect ../kept -- \
            sh -c 'touch $AGENTUSER_CONTEXT ../kept/$AGENTUSER_CONTEXT && id -u && cat' \
            <&9 8>&- >>"$WORK/uids" 2>>"$WORK/errors" &
        jobs+=($!)
    done
    local deadline=$((SECONDS + 200))
    until (($(wc -l <"$WORK/uids") == 200 || SECONDS > deadline)) || [[ -s $WORK/errors ]]; do
        sleep 0.2
    done
    getent passwd | grep ^agent- | cut -d : -f 3 | sort >"$WORK/accounts"
    as_user agentuser list --json 8>&- >"$WORK/list"
    exec 8>&-
    for number in "${jobs[@]}"; do wait "$number"; done

    assert_equal "$(<"$WORK/errors")" ''
    assert_equal "$(sort -u "$WORK/uids" | wc -l)" 200
    sort "$WORK/uids" | diff - "$WORK/accounts"
    assert_equal "$(jq -r '.contexts[].state' "$WORK/list" | uniq -c | xargs)" '50 live'
    # Each file is tagged with the UUID that is its name, and is its user's.
    assert_equal "$(getfattr -n user.agentuser.id {/root,/home/*}/{project,kept}/*-* 2>/dev/null |
        grep -oE '[0-9a-f-]{36}' | sort | uniq -c | grep -c ' 4 ')" 200
    assert_equal "$(find "$USER_HOME" ! -user tester)" ''
    rm {/root,/home/*}/kept/*-*
    assert_unchanged
}

# What the kernel and root hold, beyond what `residue` looks for.
holdings() {
    find "$STATE" /sys/fs/cgroup/agent-* /dev/pts /dev/shm 2>/dev/null | sort
    lsns -n -o NS,TYPE
    cat /proc/net/unix /proc/sysvipc/* | wc -l
}

@test "300 contexts in a row take the uids in turn, and leak nothing" {
    printf '[accounts]\nuid-range = 70100-70199\n' >"$CONFIG"
    printf '[limits]\nmemory = 1G\n' >../capped.ini
    user_sh 'mkdir kept ../private'
    agent -- true
    assert_no_residue
    holdings >"$WORK/before"
    user_sh 'ways=("" "--method acl" "--protect kept" "--private ../private" "--no-undo" "--net none"
            "-p ../capped.ini")
        for round in {1..300}; do
            agentuser run -q ${ways[round % 7]} -- sh -c "echo >file; touch /tmp/file; id -u"
        done' >"$WORK/uids"
    assert_equal "$(sort "$WORK/uids" | uniq -c | awk '{ print $1 }' | uniq -c | xargs)" '100 3'
    assert_no_residue
    holdings | diff "$WORK/before" -
}

descriptors() {
    local pid
    for pid in $(pgrep '^agentuser'); do
        echo "$pid $(find "/proc/$pid/fd" -mindepth 1 | wc -l)"
    done
}

# The first count may include a few that the warden closes when it is idle.
has_no_more_descriptors() {
    assert_equal "$(paste <(echo "$1") <(descriptors) | awk '$1 != $3 || $4 > $2')" ''
}

@test "a context that is entered and asked again and again holds no more descriptors" {
    local round='agentuser run -q --context "$1" -- sh -c "echo >file; mkdir dir; rmdir dir"
        agentuser checkpoint "$1"; agentuser approve "$1" --list; agentuser revert "$1" --yes' before
    start_agent --net none
    before=$(descriptors)
    user_sh "for _ in {1..30}; do $round; done" "$CONTEXT" >/dev/null 2>&1
    eventually has_no_more_descriptors "$before"
}

@test "a directory's latest context, and a named one, are found without reading the others" {
    agent --name old -- touch first
    user_sh 'mkdir ../other; cd ../other; for _ in {1..5}; do agentuser run -q -- true; done'
    local command
    for command in files 'files old' 'run --continue -- true' 'run --name new -- true'; do
        become tester
        # shellcheck disable=SC2086 # several words
        strace -o "$WORK/calls" -e trace=openat "${BECOME[@]}" agentuser $command
        (($(grep -oE 'contexts/[^/]*/context"' "$WORK/calls" | sort -u | wc -l) == 1))
    done
}

@test "the latest context is still found when a later one has moved, been granted to or gone" {
    user_sh 'mkdir ../other'
    start_agent --name older
    agent -- touch second
    run agent --ttl 9999d -- true
    assert_status 125
    as_user agentuser grant older --read ../other
    stop_agent
    assert_equal "$(created_files)" "$PROJECT/second"
    agent --name moving -- touch third
    (cd ../other && agent --context moving --name moved -- true)
    assert_equal "$(created_files)" "$PROJECT/second"
    refused as_user agentuser files moving
    agent --name moving -- true
    as_user agentuser gc
    assert_equal "$(created_files)" "$PROJECT/second"
    rm -r "$STORES/latest"
    assert_equal "$(created_files moved)" "$PROJECT/third"
}

@test "runs that race for the last uids get one each, or a clear refusal" {
    printf '[accounts]\nuid-range = 70700-70702\n' >"$CONFIG"
    user_sh 'for _ in {1..12}; do agentuser create & done; wait' >"$WORK/names" 2>"$WORK/errors"
    assert_equal "$(xargs getent passwd <"$WORK/names" | cut -d : -f 3 | sort | xargs)" \
        '70700 70701 70702'
    assert_equal "$(grep -c 'no uid from 70700 to 70702 is free' "$WORK/errors")" 9
    as_user xargs -n 1 agentuser destroy <"$WORK/names"
}

@test "runs that race do not pass the limit per user" {
    printf '[accounts]\nper-user = 3\n' >"$CONFIG"
    user_sh 'for _ in {1..12}; do agentuser create & done; wait' >"$WORK/names" 2>"$WORK/errors"
    assert_equal "$(wc -l <"$WORK/names") $(grep -c 'limit per user' "$WORK/errors")" '3 9'
    as_user xargs -n 1 agentuser destroy <"$WORK/names"
}

# fill_acl PATH: adds entries until the file system takes no more.
fill_acl() {
    local next=100000 size
    for size in 1000 100 10 1; do
        while seq -f 'u:%.0f:r' $next $((next + size - 1)) | setfacl -M - "$1" 2>/dev/null; do
            next=$((next + size))
        done
    done
}

@test "a zone whose ACL is full is refused, and a full directory in it refuses the change" {
    user_sh 'mkdir -p full kept/full'
    fill_acl full
    fill_acl kept/full
    remember .
    run agent --protect full -- touch ran
    assert_status 125
    assert_output_has "no room for an ACL entry on $PROJECT/full"
    run agent --protect kept -- touch kept/full/new
    assert_status 1
    assert_output_has "no room for an ACL entry on $PROJECT/kept/full"
    assert_unchanged
}

# until_it_fits PATH OPTION: runs with a tmpfs there, of one more block or inode each time.
until_it_fits() {
    local room
    SMALL_DISK=$1
    mount -t tmpfs -o "mode=755,uid=$(stat -c %u "$1")" small "$1"
    for ((room = 1; room < 40; room++)); do
        find "$1" -mindepth 1 -delete
        mount -o "remount,$2=$room" "$1"
        run agent --protect . -- touch ran
        [[ $output$status != 0 ]] || break
        [[ $output == *'No space left on device'* ]] || complain "with $2=$room: $status $output"
        [[ $status != 125 || ! -e ran ]]
        assert_equal "$(residue | grep -v '^> small ')" ''
        rm -f ran
    done
    ((room > 1))
    rm ran
    umount "$1"
    SMALL_DISK=
}

@test "however little room the user's store has, a run works or says that the disk is full" {
    user_sh 'mkdir -p ~/.local/state'
    until_it_fits "$USER_HOME/.local/state" nr_blocks
    until_it_fits "$USER_HOME/.local/state" nr_inodes
}

@test "however little room root's state has, a run works or says that the disk is full" {
    until_it_fits "$STATE" nr_blocks
    until_it_fits "$STATE" nr_inodes
}

@test "a quota that is reached at any write of the start is named" {
    local program step code
    become tester
    for program in agentuser agentuser-helper; do
        for ((step = 1, code = 0; code == 0; step++)); do
            rm -rf "$USER_HOME/.local" /var/log/agentuser/*
            inject $program:creating $step EDQUOT "${BECOME[@]}" sh -c \
                'agentuser run -q -- true || echo "status $?"' >"$WORK/output" 2>&1 3>&- || code=$?
            if grep -q ^status "$WORK/output"; then
                grep -q 'Disk quota exceeded' "$WORK/output" || complain "$(<"$WORK/output")"
                echo "$program" >>"$WORK/refused"
            fi
            assert_no_residue
        done
    done
    assert_equal "$(uniq "$WORK/refused" | xargs)" 'agentuser agentuser-helper'
}
