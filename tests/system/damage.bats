#!/usr/bin/env bats
# Torn and damaged journals, saved versions and ledgers. SEED picks other places for the damage.
# shellcheck disable=SC2016 # scripts for other shells

load helpers

# shellcheck disable=SC2034 # bats reads it
BATS_TEST_TIMEOUT=300
ROUNDS=4
STORES=$USER_HOME/.local/state/agentuser/contexts

# Each of these damages a file at a random place.

cut_short() {
    truncate -s $((RANDOM % $(stat -c %s "$1"))) "$1"
}

zero_tail() {
    local size
    size=$(stat -c %s "$1")
    truncate -s $((RANDOM % size)) "$1"
    truncate -s "$size" "$1"
}

zero_block() {
    dd if=/dev/zero of="$1" bs=1 count=512 seek=$((RANDOM % $(stat -c %s "$1"))) conv=notrunc status=none
}

flip_bytes() {
    local at
    for at in $RANDOM $RANDOM $RANDOM; do
        printf '\377' | dd of="$1" bs=1 seek=$((at % $(stat -c %s "$1"))) conv=notrunc status=none
    done
}

garble_line() {
    local text line=$((RANDOM % $(wc -l <"$1") + 1))
    text=$(sed "${line}s/.*/after 1 0 garbage/" "$1")
    echo "$text" >"$1"
}

store_of() {
    dirname "$(grep -lx "name $1" "$STORES"/*/context)"
}

# sealed LINE: with the checksum of agentuser-journal(5).
sealed() {
    local sum=2166136261 i byte
    for ((i = 0; i < ${#1}; i++)); do
        printf -v byte %d "'${1:i:1}"
        sum=$(((sum ^ byte) * 16777619 & 0xffffffff))
    done
    printf '%s %08x\n' "$1" $sum
}

# For 2 seconds after a journal's last entry, a change can count as the agent's.
wait_out_the_grace() {
    eventually clock_is_past $((${EPOCHREALTIME/./} + 2100000))
}

clock_is_past() {
    ((${EPOCHREALTIME/./} > $1))
}

# make_histories NAME...: for each a directory and a context, in which the user and the agent took turns.
make_histories() {
    local name
    for name; do
        user_sh 'mkdir "$1" && cd "$1"
            for file in edited deleted moved mover replaced late; do echo "user:$file" >$file; done' "$name"
        (cd "$name" && agent_sh --name "$name" 'echo agent | tee new shared kept >>edited
            rm deleted && mv moved renamed && mv mover replaced && echo agent >>late')
    done
    wait_out_the_grace
    for name; do
        user_sh 'cd "$1" && echo user:shared >>shared && agentuser keep "$1" -- kept 2>/dev/null' "$name"
        (cd "$name" && agent_sh --context "$name" 'echo agent >>shared && mkdir out && echo agent >out/last')
    done
    wait_out_the_grace
    for name; do
        user_sh 'echo user:after >>"$1/late" && echo user:own >"$1/out/own"' "$name"
    done
}

users_lines() {
    grep -rh '^user:' "$1" | sort -u
}

@test "whatever damage a journal has, it is named, and a revert takes away nothing of the user's" {
    local names=() name kind round journal reverted=0
    for kind in cut_short zero_tail zero_block flip_bytes garble_line; do
        for ((round = 0; round < ROUNDS; round++)); do names+=("$kind-$round"); done
    done
    make_histories sound "${names[@]}"
    refused as_user agentuser revert sound --yes
    assert_equal "$(cd sound && echo *)" 'deleted edited kept late moved mover out replaced shared'
    RANDOM=${SEED:-1}
    for name in "${names[@]}"; do
        echo "$name"
        journal=$(store_of "$name")/journal
        "${name%-*}" "$journal"
        users_lines "$name" >"$WORK/before"
        as_user agentuser files --json "$name" >"$WORK/files"
        # A cut at the end of a line, or just before it, leaves a sound journal.
        [[ $name == cut_short* ]] || jq -e '.damaged_lines | length > 0' "$WORK/files" >/dev/null
        run as_user agentuser diff "$name"
        ((status <= 1))
        run as_user agentuser revert "$name" --yes
        ((status <= 1))
        [[ $name == cut_short* ]] || assert_output_has "$journal is damaged at line"
        [[ $output != *reverted* ]] || reverted=$((reverted + 1))
        assert_equal "$(users_lines "$name" | comm -23 "$WORK/before" -)" ''
    done
    ((reverted > ${#names[@]} / 2))
    as_user agentuser list --all --json | jq -e ".contexts | length == ${#names[@]} + 1"
    as_user agentuser gc
    for name in "${names[@]}"; do
        [[ $name == cut_short* || -d $(store_of "$name") ]]
    done
}

@test "a journal that is cut after any one line never makes a revert remove the user's renamed file" {
    local journal line
    user_sh 'echo user >a && echo user >z'
    agent_sh --name job 'mv a b && mv z y'
    journal=$(store_of job)/journal
    cp "$journal" "$WORK/whole"
    for line in $(seq "$(wc -l <"$journal")"); do
        head -n "$line" "$WORK/whole" >"$journal"
        run as_user agentuser revert job --dry-run
        assert_output_lacks 'remove '
    done
    assert_output_has 'unrename'
}

@test "a saved version that is missing or short is named, and its file is left" {
    user_sh 'echo missing >a && echo short >b && echo sound >c'
    agent_sh --name job 'for file in a b c; do echo agent >$file; done'
    rm "$(grep -l missing "$(store_of job)"/saved/*)"
    truncate -s 2 "$(grep -l short "$(store_of job)"/saved/*)"
    run as_user agentuser diff job
    assert_status 1
    assert_output_has '-sound'
    run as_user agentuser revert job --yes --force
    assert_status 1
    assert_output_has 'left a: it is not revertible'
    assert_output_has 'left b: its saved version is damaged'
    assert_equal "$(cat a b c)" $'agent\nagent\nsound'
}

@test "a later release's journal is refused and left alone, and other contexts still work" {
    local journal command
    agent_sh --name later 'touch a'
    agent_sh --name other 'touch b'
    journal=$(store_of later)/journal
    { sealed 'agentuser-journal 2' && tail -n +2 "$journal"; } >"$WORK/journal"
    cat "$WORK/journal" >"$journal"
    for command in files diff 'revert --yes' keep; do
        run user_sh "agentuser $command later"
        assert_status 1
        assert_output_has 'upgrade agentuser'
    done
    run as_user agentuser list
    assert_output_has other
    run as_user agentuser gc --older-than 1s
    cmp "$WORK/journal" "$journal"
    [[ -e a ]]
}

# Leaves a context with grants and a file of its own, and no keeper. Sets LEDGER.
make_orphan() {
    start_agent --method acl
    step 'mkdir -p out && touch out/file'
    LEDGER=$STATE/ledgers/$ACCOUNT_UID
    kill -STOP "$CLI_PID" # or it would end the context itself
    kill -KILL "$(pgrep -P "$CLI_PID" agentuser-help)" "$CLI_PID"
    stop_agent || true
    [[ -s $LEDGER ]]
}

# As agentuser-state(5) says.
free_by_hand() {
    find "$PROJECT" -xdev -uid "$ACCOUNT_UID" -exec chown -h tester: {} +
    setfacl -R -P -x "u:$ACCOUNT_UID,g:$ACCOUNT_UID" "$PROJECT"
    rm "$LEDGER"
}

@test "a damaged ledger keeps its uid until nothing is left, or until root has cleared up" {
    local kind held=0
    RANDOM=${SEED:-1}
    for kind in {cut_short,zero_tail,zero_block,flip_bytes,garble_line}{,,}; do
        echo "$kind"
        make_orphan
        "$kind" "$LEDGER"
        run as root agentuser gc
        refused getent passwd "$ACCOUNT"
        if [[ -e $LEDGER ]]; then
            assert_status 1
            assert_output_has "of $LEDGER is damaged"
            held=$((held + 1))
            free_by_hand
        fi
        assert_no_residue
        rm -r out
    done
    ((held > 0))
}

@test "a ledger that lost synced lines or has a bad last line keeps its uid; a torn write does not" {
    make_orphan
    truncate -s "$(head -n 3 "$LEDGER" | wc -c)" "$LEDGER"
    refused as_user agentuser gc
    echo $'[accounts]\nuid-range = '"$ACCOUNT_UID-$ACCOUNT_UID" >"$CONFIG"
    run agent -- true
    assert_output_has 'no uid from'
    free_by_hand
    make_orphan
    echo garbage >>"$LEDGER"
    refused as_user agentuser gc
    free_by_hand
    make_orphan
    printf 'grant /ho' >>"$LEDGER"
    as_user agentuser gc
}

@test "a later release's ledger is left alone" {
    make_orphan
    cp "$LEDGER" "$WORK/ledger"
    { sealed 'agentuser-ledger 2' && tail -n +2 "$WORK/ledger"; } >"$LEDGER"
    run as root agentuser gc
    assert_status 1
    assert_output_has 'upgrade agentuser'
    cat "$WORK/ledger" >"$LEDGER"
    as root agentuser gc
}
