#!/usr/bin/env bats
# Random changes to random trees are reverted and redone exactly. SEED="7 8 9" picks other seeds.
# variants: auto documents no-fanotify acl basic auto@tmpfs auto@overlay basic@overlay

load helpers

# All that a revert is to bring back, with the names that share a file.
snapshot() {
    dump --content --times .
    [[ ${HOMES-} != overlay ]] || return 0 # It parts a lower file from its other names.
    find . ! -type d -printf '%p %i\n' | sort |
        awk '{ if ($2 in first) print $1, "is", first[$2]; else first[$2] = $1 }'
}

# plant SEED: the user's tree, with hard links, xattrs, ACLs and read-only files.
plant() {
    find . -mindepth 1 -delete
    user_sh 'mkdir -p {a,b}/{a,b}; random-changes "$1" 150 1 1' "$((1000000 + $1))" >/dev/null
    sink_homes
}

# goes_to COMMAND SNAPSHOT
goes_to() {
    as_user agentuser "$1" --yes --keep-times >/dev/null 2>"$WORK/said" || complain "$(cat "$WORK/said")"
    snapshot | diff -U0 "$WORK/$2" - >&2
}

# round_trip SEED STEPS PROCESSES THREADS
round_trip() {
    echo "seed $1"
    plant "$1"
    snapshot >"$WORK/before"
    agent -- random-changes "$@" >"$WORK/outcomes"
    snapshot >"$WORK/after"
    refused cmp -s "$WORK/before" "$WORK/after"
    goes_to revert before
    goes_to redo after
    goes_to revert before
}

@test "one thread's random changes are reverted, redone and reverted again" {
    for seed in ${SEED:-2 19 24 33}; do
        round_trip "$seed" 200 1 1
    done
}

@test "so are those of several processes and threads that race for the same names" {
    for seed in ${SEED:-1 7 8}; do
        round_trip "$seed" 80 2 3
    done
}

@test "through the view each call has the outcome that it has without agentuser" {
    local listed=''
    METHOD=auto LEVEL=full
    # Under grants on overlayfs a group bit can be lost.
    has_view || listed='s/( mode=[0-7]{4})[0-7]/\1-/'
    for seed in ${SEED:-1 2 3 4}; do
        echo "seed $seed"
        plant "$seed"
        as_user random-changes "$seed" 300 1 1 >"$WORK/plain"
        dump --content . >>"$WORK/plain"
        plant "$seed"
        agent -- random-changes "$seed" 300 1 1 >"$WORK/watched"
        dump --content . | sed 's/ user.agentuser.id=[^ ]*//' >>"$WORK/watched"
        diff -U0 <(sed -E "$listed" "$WORK/plain") <(sed -E "$listed" "$WORK/watched")
    done
}
