# XFS and Btrfs. The other parts run on ext4.
# shellcheck shell=bash

# job_on STORE PROJECTS
job_on() {
    XDG_STATE_HOME=$1 main_job "$2/job"
}

# A copy would have blocks of its own. The twins keep the old blocks shared.
saves_by_reflink() {
    local file saved
    export XDG_STATE_HOME=$1
    mkdir -p "$2/large/project"
    cd "$2/large/project" || return
    for file in edited deleted; do
        head -c 4M /dev/urandom >$file
        cp --reflink=always $file ../$file
    done
    sync -f .
    agentuser run -- sh -c 'echo more >>edited; rm deleted'
    mapfile -t saved < <(find "$1" -path '*/saved/*' -type f -size 4096k)
    same ${#saved[@]} 2
    for file in "${saved[@]}"; do
        /usr/sbin/filefrag -v "$file" | awk '/^ *[0-9]+:/ { n++; if (!/shared/) own++ } END { exit !n || own }'
    done
    agentuser revert --yes
    cmp edited ../edited
    cmp deleted ../deleted
    rm -rf "$1/agentuser" "$2"/{large,job}
}

is_refused() {
    local output
    cd "$1" || return
    output=$(agentuser run -- touch new 2>&1) || same $? 125
    [[ $output == *'has no ACLs'* && ! -e new ]] || same "$output" "a refusal"
    agentuser run --read . -- ls
}

# ramfs stands for all that have neither idmapped mounts nor POSIX ACLs.
on_ramfs() {
    mkdir /ramfs
    mount -t ramfs none /ramfs
    chown tester: /ramfs
    logged_in tester is_refused /ramfs
}

main() {
    make_file_systems
    check "the main job on XFS" logged_in tester job_on /xfs/state /xfs/work
    check "XFS saves without copying" logged_in tester saves_by_reflink /xfs/state /xfs/work
    check "the main job on Btrfs, the store in another subvolume" logged_in tester job_on /btrfs/state /btrfs/work
    check "Btrfs saves by reflink across subvolumes" logged_in tester saves_by_reflink /btrfs/state /btrfs/work
    check "and across their mounts" logged_in tester saves_by_reflink /btrfs/state /work
    check "a file system without ACLs is refused as a write zone, and can be read" on_ramfs
}
