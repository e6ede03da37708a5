#!/usr/bin/env bats
# When agentuser waits for the disk, by the order of its system calls: see "Power cuts" in
# docs/store.md.
# shellcheck disable=SC2016 # scripts for other shells

load helpers

CALLS=syncfs,fsync,fdatasync,ftruncate,unlink,unlinkat,renameat2,sendfile,fchownat,chown,setxattr,write

# trace COMMAND...: the user runs it. Root traces, so that the helper stays setuid.
trace() {
    become tester
    timeout -k 5 "$COMMAND_TIME_LIMIT" strace -f -qq -y -o "$WORK/trace" -e "trace=$CALLS" \
        "${BECOME[@]}" "$@" 3>&-
}

syncs() {
    grep -cE ' (syncfs|fsync|fdatasync)\(' "$WORK/trace" || true
}

# in_order PATTERN...: each matches a call, and none before the one that precedes it has.
in_order() {
    local pattern line last=0
    for pattern; do
        line=$(grep -nE -m 1 "$pattern" "$WORK/trace" | cut -d : -f 1)
        ((${line:-0} > last)) || complain "out of order: $pattern" "$(cat "$WORK/trace")" || return
        last=$line
    done
}

teardown() {
    cd /
    ! mountpoint -q "$PROJECT" || umount "$PROJECT"
    common_teardown
}

project_on_another_file_system() {
    mount -t tmpfs -o uid=tester,gid=tester,mode=755 project "$PROJECT"
    cd "$PROJECT" || return
}

@test "a run that saves nothing never waits, and one that saves many files waits once, at its end" {
    user_sh 'for i in {1..20}; do echo user >$i; done'
    trace agentuser run -q -- touch new
    assert_equal "$(syncs)" 0
    trace agentuser run -q -- bash -c 'for i in {1..20}; do echo agent >$i; done'
    assert_equal "$(syncs)" 1
    in_order 'sendfile\(.*/saved/' 'write\(.*/journal>, "mark [0-9]+ 2 ' 'syncfs\(.*/journal>'
}

@test "a checkpoint waits for its mark, and for what was saved before it" {
    user_sh 'echo user >file'
    trace agentuser run -q -- sh -c 'agentuser checkpoint; echo agent >file; agentuser checkpoint; echo on'
    in_order 'write\(.*/journal>, "mark [0-9]+ 1 ' 'fdatasync\(.*/journal>' 'sendfile\(.*/saved/' \
        'syncfs\(.*/journal>' 'write\(1.*"on'
}

@test "a revert waits once, at its end" {
    user_sh 'for i in {1..20}; do echo user >$i; done'
    agent_sh 'for i in {1..20}; do echo agent | tee $i >new$i; done'
    trace agentuser revert --yes
    assert_equal "$(syncs)" 1
    in_order 'ftruncate\(.*/project/9>' 'syncfs\(' 'write\(2.*reverted'
}

@test "a forced revert has the user's version on the disk before it overwrites that" {
    user_sh 'echo old >file'
    agent_sh 'echo agent >file'
    user_sh 'echo mine >>file'
    trace agentuser revert --yes --force
    in_order 'sendfile\([0-9]+<[^>]*/saved/' 'syncfs\(' 'ftruncate\(.*/project/file>'
}

@test "a renamed file that goes back by way of another file system is on the disk at all times" {
    project_on_another_file_system
    user_sh 'echo one >a && echo two >b'
    agent_sh 'mv a c && mv b d'
    trace agentuser revert --yes
    in_order 'sendfile\([0-9]+<[^>]*/saved/.*/project/c>' 'syncfs\(.*/journal>' 'unlinkat\(.*"d"' \
        'syncfs\(.*/project>'
    assert_equal "$(cat a b)" $'one\ntwo'
}

@test "keep has the kept version on the disk before it drops the old one" {
    project_on_another_file_system
    user_sh 'echo old >file'
    agent_sh 'echo agent >file'
    trace agentuser keep
    in_order 'write\(.*/journal>, "keep ' 'syncfs\(.*/project>' 'syncfs\(.*/contexts/' 'unlinkat\(.*/saved>'
}

@test "a ledger is on the disk before the first grant, and outlasts the hand-back" {
    project_on_another_file_system
    trace agentuser run -q --method acl -- touch new
    in_order 'fdatasync\(.*/ledgers/' 'setxattr\(.*posix_acl'
    in_order 'chown.*/project/new>' 'syncfs\(.*/project>' 'unlink\(".*/ledgers/[0-9]'
}
