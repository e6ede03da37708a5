#!/usr/bin/env bats
# The subset rule, over random trees. `SEED=N tests/run subset.bats` tries other trees.
# variants: auto acl basic no-undo auto@tmpfs auto@overlay basic@overlay

load helpers

ZONE=$USER_HOME/zone

plant() {
    rm -rf "$ZONE"
    install -d -o tester -g tester "$ZONE"
    mapfile -t NAMES < <(cd "$ZONE" && random-tree "$1" "$(id -u tester):$(id -g tester)" \
        "$(id -u peer):$(getent group crew | cut -d : -f 3)" \
        "$(id -u outsider):$(id -g outsider)" 0:0)
    ((${#NAMES[@]} > 100))
}

# rights_of USER [--delete]
rights_of() {
    as "$1" env -C "$ZONE" try-rights "${@:2}" "${NAMES[@]}" | sort
}

# assert_within SMALL LARGE WHAT: each line of one file in $WORK is in the other.
assert_within() {
    local extra
    extra=$(comm -23 "$WORK/$1" "$WORK/$2")
    [[ -z $extra ]] || complain "$3:" "$extra" "in this tree:" \
        "$(awk '{ sub(/^\./, "", $2); print $2 " " }' <<<"$extra" | grep -Ff - "$WORK/before")"
}

# check_tree KIND SEED ACTS: ACTS are those that a zone of this kind allows at all.
check_tree() {
    local kind=$1 seed=$2 acts=$3 act
    echo "seed $seed"
    plant "$seed"
    dump "$ZONE" | sort >"$WORK/before"
    rights_of outsider >"$WORK/outsider-before"
    rights_of tester --delete >"$WORK/user"

    plant "$seed"
    start_agent "--$kind" "$ZONE"
    rights_of outsider >"$WORK/outsider-during"
    step "try-rights --delete ${NAMES[*]/#./$ZONE}" >"$WORK/raw"
    stop_agent
    sed "s| $ZONE| .|" "$WORK/raw" | sort >"$WORK/agent"

    assert_within agent user "the agent can do what the user cannot"
    assert_within outsider-during outsider-before "another user gained rights"
    assert_equal "$(grep -Ev "^(${acts// /|}) " "$WORK/agent")" ""
    for act in $acts; do
        grep -q "^$act " "$WORK/agent" || complain "the agent could $act nothing at all"
    done
    sed -n "s|^delete \.\(.*\)|$ZONE\1 |p" "$WORK/agent" >"$WORK/deleted"
    diff -u <(grep -vFf "$WORK/deleted" "$WORK/before") <(dump "$ZONE" | sort)
}

check_kind() {
    local seed first=${SEED:-1}
    for ((seed = first; seed < first + 5; seed++)); do
        check_tree "$1" $seed "$2"
    done
}

@test "in a write zone the agent has no right that the user lacks" {
    check_kind write "list enter create read write rename delete"
}

@test "in a protect zone the agent can only read and create, and only where the user can" {
    check_kind protect "list enter create read"
}

@test "in a private zone the agent can only create, and only where the user can" {
    check_kind private "list enter create"
}

@test "in a read zone the agent can only read, and only what the user can" {
    check_kind read "list enter read"
}

@test "in a hidden zone the agent can do nothing" {
    check_kind hide ""
}

check_chain() {
    local kind command="" above=user
    echo "seed $1"
    plant "$1"
    rights_of tester >"$WORK/user"
    dump "$ZONE" | sort >"$WORK/before"
    start_agent --write "$ZONE"
    for kind in write protect read hide; do
        command+="agentuser run --$kind $ZONE -- "
        step "$command try-rights ${NAMES[*]/#./$ZONE}" >"$WORK/raw"
        sed "/^agentuser: /d; s| $ZONE| .|" "$WORK/raw" | sort >"$WORK/$kind"
        assert_within $kind $above "a $kind child can do what its parent cannot"
        above=$kind
    done
    stop_agent
    grep -q '^write ' "$WORK/write"
    grep -q '^read ' "$WORK/read"
    [[ ! -s $WORK/hide ]]
}

@test "down a chain of children nobody has a right that its parent lacks" {
    check_chain "${SEED:-1}"
    check_chain $((${SEED:-1} + 1))
}
