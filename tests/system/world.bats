#!/usr/bin/env bats
# Random days of agents, undo and the user's own work in a git project. tests/tools/random-day says
# what must hold. SEED="7 8 9" picks other seeds.
# variants: auto acl

load helpers

# days OPTION... FIRST COUNT
days() {
    as_user "PATIENCE=${PATIENCE:-1}" "$SOURCE/tests/tools/random-day" --method "$METHOD" "$@"
}

@test "no day breaks a repository or loses the user's work" {
    for seed in ${SEED:-1 2 3 4 5 6 7 8 9 10 1674 1942}; do
        days "$seed" 1
    done
}

@test "nor does a long day of plain edits" {
    for seed in ${SEED:-1 2 3 4}; do
        days --without git --steps 24 "$seed" 1
    done
}
