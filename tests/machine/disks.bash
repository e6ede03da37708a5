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

# subvolume_project NAME: a new project, with the subvolume data.
subvolume_project() {
    mkdir "/btrfs/work/$1"
    cd "/btrfs/work/$1" || return
    btrfs -q subvolume create data
    echo old | tee data/{edited,deleted,moved} >/dev/null
}

# A snapshot's files have the inode numbers and birth times of the originals.
tells_twins_apart() {
    local before after
    subvolume_project "twins-$1"
    btrfs -q subvolume snapshot data try
    echo mine | tee try/{edited,deleted,moved} >/dev/null
    before=$(snapshot .)
    # shellcheck disable=SC2016 # for the agent's shell
    agentuser run --method "$1" -- sh -ec 'for it in data try; do
        echo "agent in $it" >$it/edited; rm $it/deleted; mv $it/moved $it/away; done'
    after=$(snapshot .)
    agentuser diff -- try/edited | grep -x -- -mine
    agentuser revert --yes
    same "$(snapshot .)" "$before"
    agentuser redo --yes
    same "$(snapshot .)" "$after"
}

# It holds the agent's files and grants, which nobody can take back.
passes_over_frozen_snapshot() {
    local before
    subvolume_project frozen
    before=$(snapshot data)
    agentuser create --name frozen
    agentuser run --context frozen -- sh -c 'echo agent | tee data/edited data/new'
    btrfs -q subvolume snapshot -r data backup
    agentuser destroy frozen
    agentuser revert --yes frozen
    same "$(snapshot data)" "$before"
    same "$(<backup/new)" agent
    btrfs property set backup ro false
    rm -rf backup
}

restores_subvolume() {
    local before
    subvolume_project "whole-$1"
    before=$(snapshot .)
    agentuser run -- "$@"
    agentuser revert --yes
    same "$(snapshot .)" "$before"
    btrfs -q subvolume snapshot data copy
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
    check "a file and its twin in a snapshot are reverted apart" logged_in tester tells_twins_apart auto
    check "also under ACLs" logged_in tester tells_twins_apart acl
    check "a read-only snapshot made during a run stops neither its end nor a revert" \
        logged_in tester passes_over_frozen_snapshot
    check "a deleted subvolume comes back as one" logged_in tester restores_subvolume rm -r data
    check "and so does a renamed one" logged_in tester restores_subvolume mv data other
    check "a file system without ACLs is refused as a write zone, and can be read" on_ramfs
}
