#!/usr/bin/env bats
# A revert on a disk that the agent has filled: it finishes, and says first what it gives up.
# shellcheck disable=SC2016,SC2154 # scripts for other shells; bats sets $output

load helpers

teardown() {
    local disk
    cd /
    [[ -z ${AGENT_PID[main]-} ]] || stop_agent || true
    for disk in "${DISKS[@]}"; do umount -l "$disk"; done
    common_teardown
}

# small_disk PATH [OPTIONS]: the user's, of 4 MiB.
small_disk() {
    as_user mkdir -p "$1"
    mount -t tmpfs -o "size=4M,mode=755,uid=$(id -u tester),gid=$(id -g tester)${2:+,$2}" small "$1"
    DISKS+=("$1")
    as_user mkdir -p "$PROJECT"
    cd "$PROJECT" || return
}

fill_as_user() {
    refused user_sh 'cat /dev/zero >>"$1"' "$1"
}

# given_up [OPTION...]: the names of what a revert would give up.
given_up() {
    as_user agentuser revert --dry-run --json "$@" |
        jq -r '[.files[] | select(.given_up) | .path | sub(".*/"; "")] | join(" ")'
}

assert_reverts() {
    as_user agentuser revert --yes "$@"
    assert_unchanged
}

@test "only the file that filled the disk is given up, which the preview says and redo names" {
    small_disk "$USER_HOME"
    user_sh 'echo precious >edited; echo gone >removed'
    remember --content --times .
    agent_sh 'echo new >edited; rm removed; echo small >made; head -c 300K /dev/urandom >medium
        cat /dev/zero >junk || true'
    fill_as_user ../rest
    assert_equal "$(given_up)" junk
    [[ -s junk ]]
    run as_user agentuser revert --yes
    assert_status 0
    assert_output_has 'remove    junk  (for good'
    assert_output_has "gives up the agent's version of 1 file"
    assert_unchanged
    run as_user agentuser redo --yes
    assert_status 1
    assert_output_has 'left junk: it is not revertible'
    assert_equal "$(cat edited made | xargs) $(stat -c %s medium)" 'new small 307200'
}

@test "nothing is given up while a move to the store will do" {
    small_disk "$USER_HOME"
    agent_sh 'head -c 3500K /dev/zero >large'
    assert_equal "$(given_up)" ''
    as_user agentuser revert --yes
    as_user agentuser redo --yes
    assert_equal "$(stat -c %s large)" $((3500 * 1024))
}

@test "a file of the user's that the agent appended to until the disk was full comes back" {
    small_disk "$USER_HOME"
    user_sh 'head -c 100K /dev/urandom >log; ls -i log >../inode'
    remember --content --times .
    agent_sh 'cat /dev/zero >>log || true'
    fill_as_user ../rest
    assert_equal "$(given_up)" log
    assert_reverts
    assert_equal "$(ls -i log)" "$(<../inode)"
    refused as_user agentuser redo --yes
    assert_unchanged
}

@test "of many small files, only some are given up" {
    small_disk "$USER_HOME"
    remember --content .
    agent_sh 'mkdir many; for i in {1..2000}; do echo x >many/$i || break; done'
    fill_as_user ../rest
    local all lost
    all=$(find many -type f -size +0 | wc -l)
    lost=$(as_user agentuser revert --dry-run --json | jq .given_up)
    echo "$lost of $all"
    ((lost > 0 && lost < all / 4))
    assert_reverts
    refused as_user agentuser redo --yes
    assert_equal "$(find many -type f -size +0 | wc -l)" $((all - lost))
}

@test "empty files whose journal filled the disk are removed" {
    small_disk "$USER_HOME"
    user_sh 'echo old >edited; head -c 3M /dev/zero >../ballast'
    remember --content .
    agent_sh 'echo new >edited; head -c 20K /dev/zero >made; seq 2000 | xargs touch'
    fill_as_user ../rest
    assert_reverts
}

@test "a disk that is out of inodes gives up a small file" {
    small_disk "$USER_HOME" nr_inodes=60
    user_sh 'echo old >edited'
    remember --content .
    agent_sh 'echo new >edited; head -c 1M /dev/zero >large; for i in {1..60}; do echo >$i || break; done'
    # Whether copies of the agent's versions got any inodes depends on the timing, and they go first.
    user_sh 'rm -rf ~/.local/state/agentuser/contexts/*/left; touch ../rest{1..20} || true'
    assert_equal "$(df --output=iavail . | tail -n 1 | xargs)" 0
    [[ $(given_up) =~ ^[0-9]+$ ]]
    assert_reverts
}

@test "nothing of the user's is given up, even by force" {
    small_disk "$USER_HOME"
    user_sh 'head -c 1M /dev/urandom >mine; cp mine "$1"' "$USER_HOME/copy"
    agent_sh 'mv mine moved; head -c 1M /dev/zero >shared; head -c 200K /dev/zero >junk'
    user_sh 'echo mine >>shared'
    fill_as_user ../rest
    assert_equal "$(given_up --force)" junk
    as_user agentuser revert --yes --force
    cmp mine ../copy
    refused as_user agentuser redo --yes
    assert_equal "$(tail -c 5 shared)" mine
}

@test "a database that the user's log depends on is not given up" {
    small_disk "$USER_HOME"
    as_user sqlite3 data 'pragma journal_mode = wal; create table t (n)'
    agent_sh 'sqlite3 data "insert into t values (zeroblob(500000))"
        head -c 400K /dev/zero | tee junk{1,2,3} >/dev/null'
    as_user sqlite3 data '.dbconfig no_ckpt_on_close on' 'insert into t values (1)'
    [[ -s data-wal ]]
    fill_as_user ../rest
    assert_equal "$(given_up --force)" 'junk1 junk2'
    as_user agentuser revert --yes --force
    rm ../rest
    refused as_user agentuser redo --yes
    assert_equal "$(as_user sqlite3 data 'pragma integrity_check; select count(*) from t' | xargs)" 'ok 2'
}

@test "if nothing would be enough, nothing is given up, and that is said" {
    small_disk "$USER_HOME"
    user_sh 'echo old >edited'
    agent_sh 'echo new >edited; head -c 20K /dev/zero >junk'
    user_sh 'head -c 1M /dev/urandom >>edited'
    fill_as_user ../rest
    assert_equal "$(as_user agentuser revert --dry-run --force --json | jq -c '[.fits, .given_up]')" '[false,0]'
    run as_user agentuser revert --yes --force
    assert_status 1
    assert_output_has 'this may not finish'
    rm ../rest
    run as_user agentuser revert --yes --force
    assert_status 0
    assert_output_lacks damaged
    as_user agentuser redo --yes
    assert_equal "$(stat -c %s edited)" $((1024 * 1024 + 4))
}

@test "a full project with the store elsewhere gives up nothing" {
    small_disk "$PROJECT"
    user_sh 'head -c 1M /dev/urandom >removed'
    remember --content .
    agent_sh 'rm removed; cat /dev/zero >junk || true'
    assert_equal "$(given_up)" ''
    assert_reverts
    as_user agentuser redo --yes
    assert_equal "$(stat -c %s junk)" $((4 << 20))
}

@test "a small store on another disk takes what fits" {
    small_disk "$USER_HOME/.local/state"
    agent_sh 'head -c 8M /dev/urandom >large; head -c 1M /dev/urandom >medium'
    assert_equal "$(given_up)" large
    as_user agentuser revert --yes
    assert_equal "$(ls)" ''
    refused as_user agentuser redo --yes
    assert_equal "$(ls)" medium
}

@test "a store on another disk that is full of the user's versions makes room as they go back" {
    small_disk "$USER_HOME/.local/state"
    user_sh 'mkdir many; for i in {1..1500}; do echo $i >many/$i; done'
    remember --content --times .
    refused agent_sh 'for i in {1..1500}; do if ((i % 4)); then rm many/$i; else : >many/$i; fi; done'
    (($(df --output=avail "$USER_HOME/.local/state" | tail -n 1) < 200))
    dump --content . >"$WORK/agents"
    assert_equal "$(as_user agentuser revert --dry-run --json | jq -c '[.fits, .given_up]')" '[true,0]'
    assert_reverts --keep-times
    mount -o remount,size=16M "$USER_HOME/.local/state"
    as_user agentuser redo --yes
    dump --content . | diff "$WORK/agents" -
    assert_reverts --keep-times
}

@test "the copies of the agent's versions go first" {
    small_disk "$USER_HOME"
    agent_sh 'head -c 100K /dev/zero >made'
    user_sh 'cd ~/.local/state/agentuser/contexts/*-*/; mkdir -p left; head -c 100K /dev/zero >left/1'
    fill_as_user ../rest
    assert_equal "$(as_user agentuser revert --yes --json | jq -c '[.gives_up_diff, .given_up, .undone]')" '[true,0,1]'
    as_user agentuser redo --yes
    [[ -s made ]]
}

@test "but not if one is all that remains of a file that the agent renamed" {
    small_disk "$USER_HOME"
    user_sh 'echo mine >old'
    agent_sh 'mv old new; head -c 1M /dev/zero >made'
    user_sh 'echo later >new'
    fill_as_user ../rest
    assert_equal "$(as_user agentuser revert --yes --force --json | jq .gives_up_diff)" false
    assert_equal "$(cat old)" mine
}

@test "a live agent that holds the file open does not hold its room" {
    small_disk "$USER_HOME"
    user_sh 'echo old >edited'
    remember --content .
    start_agent
    step 'echo new >edited; exec 7>junk; sleep 600 >/dev/null 2>&1 & cat /dev/zero >&7 || true'
    assert_reverts
    (($(df --output=avail . | tail -n 1) > 3000))
}

# No kernel that runs these tests need have quotas, so strace answers in its place.
@test "a quota counts as the disk's size does, also when it is exceeded" {
    agent_sh 'head -c 3M /dev/urandom >large; head -c 2M /dev/urandom >medium; echo x >small'
    become tester
    local used answer names=()
    for used in 5 10 14; do
        answer=$(python3 -c "import struct; print(struct.pack('3Q', 10 << 10, 0, $used << 20).hex())")
        names+=("$(strace -qq -o /dev/null -e "inject=quotactl_fd:retval=0:poke_exit=@arg4=$answer" \
            "${BECOME[@]}" agentuser revert --dry-run --json 3>&- | jq '.given_up')")
    done
    assert_equal "${names[*]}" '0 1 2'
}
