#!/usr/bin/env bats
# The index spares commands the reading of past contexts, and never changes what they say.
# shellcheck disable=SC2016,SC2154 # scripts for other shells; bats sets $output

load helpers

STORES=$USER_HOME/.local/state/agentuser/contexts
INDEX=$STORES/latest/index

# The names that `list` shows.
listed() {
    as_user agentuser list --json | jq -r '[.contexts[].name] | join(" ")'
}

# `list --all` reads every store, and no index.
assert_list_is_right() {
    assert_equal "$(as_user agentuser list --json | jq -c '[.contexts[].context]')" \
        "$(as_user agentuser list --all --json |
            jq -c '[.contexts[] | select(.account or .changes > 0 or .can_redo).context]')"
}

uuid_of() {
    as_user agentuser files --json "$1" | jq -rs '.[0].context'
}

# stores_read ARGUMENT...: into how many stores that command looks. Reading all their names is 99.
stores_read() {
    become tester
    strace -y -o "$WORK/calls" -e trace=%file,getdents64 "${BECOME[@]}" agentuser "$@" >/dev/null || true
    if grep -q '^getdents64([0-9]*<[^>]*/contexts>' "$WORK/calls"; then
        echo 99
    else
        grep -oE 'contexts/[0-9a-f-]{36}' "$WORK/calls" | sort -u | wc -l
    fi
}

# A context with a change, among others with none.
make_past() {
    agent --name idle -- true
    agent --name busy -- touch file
    user_sh 'mkdir below ../other; cd ../other; for _ in 1 2 3; do agentuser run -q -- true; done'
}

# killed_at STEP ARGUMENT...: fails if the command has fewer steps.
killed_at() {
    become tester
    timeout -k 5 "$COMMAND_TIME_LIMIT" inject agentuser "$1" kill "${BECOME[@]}" agentuser "${@:2}" \
        </dev/null >/dev/null 3>&-
}

@test "list, and the commands on one context, look into no spent context's store" {
    make_past
    agent --name kept -- touch kept
    as_user agentuser keep
    agent_sh --name passing 'touch gone; rm gone'
    agent --name last -- touch last
    local uuid command
    assert_equal "$(stores_read list)" 2
    uuid=$(uuid_of last)
    cd below
    for command in files diff 'revert --dry-run' "revert --dry-run ${uuid:0:8}" 'run -- true'; do
        # shellcheck disable=SC2086 # several words
        assert_equal "$command $(stores_read $command)" "$command 1"
    done
    cd /
    assert_equal "$(stores_read files)" 0
}

@test "list follows a context through resume, revert, redo, keep and gc" {
    make_past
    assert_equal "$(listed)" busy
    start_agent --context idle
    assert_equal "$(listed)" 'busy idle'
    step 'touch late'
    stop_agent
    assert_equal "$(listed)" 'busy idle'
    local verb
    for verb in 'revert --yes' 'redo --yes'; do
        # shellcheck disable=SC2086 # several words
        as_user agentuser $verb idle
        assert_equal "$(listed)" 'busy idle'
    done
    as_user agentuser keep idle
    assert_equal "$(listed)" busy
    as_user agentuser gc
    assert_equal "$(stores_read list) $(listed)" '1 busy'
}

@test "a spent context is listed again after a revert to its checkpoint" {
    start_agent --name twice
    step 'echo 1 >file'
    as_user agentuser checkpoint
    step 'rm file'
    stop_agent
    assert_equal "$(listed)" ''
    as_user agentuser revert --yes --to 1
    assert_equal "$(listed)" twice
}

@test "a context whose file the user removed is listed again when that is back" {
    agent --name busy -- touch file
    as_user mv file aside
    assert_equal "$(listed)" ''
    as_user mv aside file
    assert_equal "$(listed)" busy
}

@test "a spent parent is listed above its child, and a family is found without the others" {
    make_past
    agent --name parent -- agentuser run --name child -- agentuser run --name grandchild -- touch deep
    assert_equal "$(listed)" 'busy parent child grandchild'
    assert_equal "$(listed)" 'busy parent child grandchild'
    assert_equal "$(stores_read files)" 3
    as_user rm "$INDEX"
    assert_equal "$(listed)" 'busy parent child grandchild'
    assert_equal "$(stores_read files)" 3
    as_user agentuser revert --yes
    [[ ! -e deep ]]
}

@test "a store that is removed or brought back by hand is seen at once" {
    make_past
    agent --name later -- touch later
    local store
    store=$STORES/$(uuid_of later)
    cd below
    as_user mv "$store" ~tester/aside
    assert_equal "$(created_files)" "$PROJECT/file"
    assert_equal "$(listed)" busy
    as_user mv ~tester/aside "$store"
    assert_equal "$(listed)" 'busy later'
    assert_equal "$(created_files)" "$PROJECT/later"
    as_user rm -r "$store"
    agent --name new -- touch new
    assert_equal "$(listed)" 'busy new'
}

@test "a subdirectory's older context is found before one above it, once the latest is gone" {
    make_past
    cd below
    agent -- touch inner
    agent -- true
    as_user agentuser gc
    assert_equal "$(created_files)" "$PROJECT/below/inner"
    agent --name moving -- true
    (cd ../../other && agent --context moving -- true)
    assert_equal "$(created_files)" "$PROJECT/below/inner"
    as_user find "$STORES/latest" -type l -delete
    assert_equal "$(created_files)" "$PROJECT/below/inner"
}

@test "first digits that two contexts share are refused" {
    agent --name busy -- touch file
    local uuid
    uuid=$(uuid_of busy)
    as_user cp -a "$STORES/$uuid" "$STORES/${uuid:0:8}-0000-4000-8000-000000000000"
    for _ in before after; do
        run as_user agentuser files "${uuid:0:8}"
        assert_output_has '2 contexts begin with'
        assert_equal "$(listed)" 'busy busy'
    done
}

@test "a damaged index is made anew" {
    make_past
    local busy damage
    busy=$(uuid_of busy)
    for damage in 'rm $0' ': >$0' 'truncate -s 81 $0' 'truncate -s -9 $0' 'echo garbage >>$0' \
        'sed -i "/$1/d" $0' 'sed -i "1s/index 1/index 2/" $0' 'chmod 0 $0' 'rm $0; mkfifo $0' \
        'ln -sf /dev/zero $0' 'rm -r ${0%/*}' 'old=$(<$0); echo "${old//active/spent }" >$0' \
        'dd if=/dev/zero of=$0 bs=1 seek=81 count=200 conv=notrunc status=none'; do
        as_user bash -ec "$damage" "$INDEX" "$busy"
        assert_equal "$damage: $(listed)" "$damage: busy"
        assert_equal "$damage: $(stores_read list)" "$damage: 1"
    done
}

@test "an old copy of the index is not believed" {
    make_past
    cp -a "$INDEX" "$WORK/index"
    agent --context idle -- touch late
    cat "$WORK/index" >"$INDEX"
    assert_equal "$(listed)" 'busy idle'
}

@test "all works where no index can be written" {
    make_past
    user_sh 'rm "$1"; mkdir -p "$1/full"' "$INDEX"
    agent --context idle -- touch late
    assert_equal "$(listed)" 'busy idle'
    cd below
    assert_equal "$(created_files)" "$PROJECT/late"
}

@test "list is right after a run, a resume or a list that was killed at any early step" {
    make_past
    local step
    for ((step = 1; step <= 24; step += ${STRIDE:-5})); do
        killed_at $step run -- touch "new$step" || true
        killed_at $step run --context idle -- touch "late$step" || true
        as_user agentuser destroy idle || true
        eventually has_no_residue
        assert_list_is_right
        as_user agentuser keep idle
        as_user rm -f "$INDEX"
        killed_at $step list || true
        assert_list_is_right
    done
}

@test "runs, resumes and lists at once lose no context, and refuse none" {
    user_sh 'for job in 1 2 3; do agentuser run -q --name "job$job" -- true; done
        while [[ ! -e ../stop ]]; do agentuser list >/dev/null; done &
        lister=$!
        trap "touch ../stop" EXIT
        for job in 1 2 3; do
            for round in {1..6}; do
                agentuser run -q --context "job$job" -- true
                agentuser run -q -- true
                agentuser run -q --context "job$job" -- touch "$job.$round"
                agentuser list | grep -q "^job$job"
                ((round == 6)) || agentuser keep "job$job"
            done &
            jobs+=($!)
        done
        for job in "${jobs[@]}"; do wait "$job"; done
        touch ../stop
        wait $lister'
    assert_equal "$(listed | xargs -n 1 | sort | xargs)" 'job1 job2 job3'
    assert_equal "$(stores_read list)" 3
}
