# What "Power cuts" in docs/store.md promises. The host cuts the power after each begin_ function.
# shellcheck shell=bash disable=SC2016 # scripts for other shells

FILE_SYSTEMS=(ext4 xfs btrfs)

# enter FILE-SYSTEM PROJECT
enter() {
    export XDG_STATE_HOME=/$1/state
    mkdir -p "/$1/work/$2"
    cd "/$1/work/$2" || return
}

fill() {
    local directory number
    for directory; do
        mkdir "$directory"
        for number in {100..199}; do
            echo "$directory $number" >"$directory/$number"
        done
    done
}

# The agent works, is marked, and is still at work when the power goes.
start_run() {
    enter "$1" run
    fill edited deleted late
    mkdir protected
    snapshot edited deleted protected >../run.before
    sync -f .
    agentuser create --name cut --protect protected
    agentuser run --context cut -- sh -ec 'for file in edited/*; do echo agent >$file; done
        rm -r deleted; touch protected/new'
    agentuser checkpoint cut
    setsid -f agentuser run --context cut -- sh -c 'for file in late/*; do echo agent >$file; sleep 3; done' \
        &>/dev/null
    eventually grep -q agent late/100
}

# Shows that the cut loses what was not waited for.
leave_canary() {
    echo alive >/ext4/canary
}

canary_is_dead() {
    refused grep -s alive /ext4/canary
}

begin_run() {
    local system
    make_file_systems
    sync
    for system in "${FILE_SYSTEMS[@]}"; do
        check "$system: an agent is at work, past a checkpoint" logged_in tester start_run "$system"
    done
    leave_canary
}

boot_collects() {
    eventually no_context_is_live
    same "$(journalctl -b -q -o cat -u agentuser-gc.service | grep -c '^ended agent-.*orphaned')" 3
    same "$(find /{ext4,xfs,btrfs}/work -nouser -o -nogroup)" ""
    same "$(getfacl -Rsp /{ext4,xfs,btrfs}/work)" ""
}

revert_cut_run() {
    enter "$1" run
    same "$(agentuser checkpoint --list --json cut | jq '.checkpoints | length')" 1
    agentuser revert --yes cut -- edited deleted
    # A last line that the cut tore reads as damage, which puts a new file in doubt.
    agentuser revert --yes cut -- protected 2>../doubt ||
        { grep 'the journal is damaged' ../doubt && agentuser revert --yes --force cut -- protected; }
    same "$(snapshot edited deleted protected)" "$(<../run.before)"
    # The last half minute may be lost, but the rest must still be read and acted on.
    agentuser revert --yes --force cut || same $? 1
}

after_run() {
    local system
    check "the cut lost what was not yet on the disk" canary_is_dead
    check "gc at boot ends the contexts, and takes their files and grants back" boot_collects
    for system in "${FILE_SYSTEMS[@]}"; do
        check "$system: all before the checkpoint is reverted" logged_in tester revert_cut_run "$system"
    done
}

# The revert is stopped half way, and stays so until the power goes.
start_revert() {
    local restored
    enter "$1" revert
    fill deleted edited
    snapshot . >../revert.before
    sync -f .
    agentuser run -- sh -ec 'for file in edited/*; do echo agent >$file; done; rm deleted/*'
    setsid -f strace -o ~/"$1.trace" -e trace=utimensat -e inject=utimensat:signal=STOP:when=50 \
        agentuser revert --yes &>/dev/null
    eventually grep -sq 'stopped by SIGSTOP' ~/"$1.trace"
    restored=$(find . -type f -exec cat {} + | grep -vc agent)
    ((restored > 0 && restored < 200))
    # Someone's fsync writes the new names to the disk, but not the journal's lines about them.
    dd if=/dev/zero of=../other count=1 conv=fsync status=none
}

begin_revert() {
    local system
    for system in "${FILE_SYSTEMS[@]}"; do
        check "$system: a revert is half done" logged_in tester start_revert "$system"
    done
    leave_canary
}

finish_revert() {
    enter "$1" revert
    agentuser revert --yes || agentuser revert --yes --force
    diff ../revert.before <(snapshot .)
}

after_revert() {
    local system
    check "the cut lost what was not yet on the disk" canary_is_dead
    for system in "${FILE_SYSTEMS[@]}"; do
        check "$system: the revert is completed by running it again" logged_in tester finish_revert "$system"
    done
}
