#!/usr/bin/env bats
# However a context ends, nothing of it stays and the user's files are as they were.
# variants: auto acl basic no-undo

load helpers

setup() {
    common_setup
    user_sh 'mkdir -p kept/inner read work/inner; touch {kept,work}/inner/file read/file
        chmod 666 kept/inner/file; chmod 700 read; setfacl -m u:peer:rwx,m::r-x kept work'
    remember --content kept read work
}

start_busy_agent() {
    start_agent --protect kept --read read "$@"
    step 'mkdir made; echo text >made/file; touch "${TMPDIR:-/tmp}/file" /dev/shm/file ~/file
        setsid sleep 80 >/dev/null 2>&1 &'
    KEEPER=$(one-call listener "$STATE/live/$ACCOUNT/keeper")
}

assert_all_is_back() {
    assert_no_residue
    assert_unchanged
    assert_equal "$(stat -c '%U:%G %a' made made/file)" $'tester:tester 755\ntester:tester 644'
    assert_equal "$(tag_of made/file)" "$CONTEXT"
    assert_equal "$(created_files)" "$PROJECT/made"$'\n'"$PROJECT/made/file"
}

@test "daemons and temporary files end with the context" {
    start_busy_agent
    [[ -n $(residue) ]]
    stop_agent
    assert_all_is_back
}

@test "an agent that keeps forking is ended" {
    start_busy_agent
    # Each link starts the next and exits; the count and the process limit bound the chain.
    step 'ulimit -u 64; hop() { (($1 > 0)) && { hop $(($1 - 1)) & }; }
        for chain in 1 2 3; do hop 2000 >/dev/null 2>&1; done'
    stop_agent
    assert_all_is_back
}

@test "a hang-up ends the context" {
    start_busy_agent
    kill -HUP "$CLI_PID"
    eventually is_gone "$CLI_PID"
    eventually has_no_residue
    assert_all_is_back
}

@test "after kill -9 of agentuser the context ends by itself" {
    start_busy_agent
    kill -KILL "$CLI_PID"
    eventually has_no_residue
    as_user agentuser gc
    assert_all_is_back
}

@test "after kill -9 of the keeper the agent dies, and gc leaves no residue" {
    start_busy_agent
    kill -KILL "$KEEPER"
    eventually refused pgrep -u "$ACCOUNT_UID"
    run stop_agent
    as_user agentuser gc
    assert_all_is_back
}

# As a power cut does, it gives no process the time to tidy up.
kill_everything() {
    local victims
    mapfile -t victims < <(pgrep -u "$ACCOUNT_UID")
    kill -STOP "$CLI_PID" "$KEEPER" "${victims[@]}"
    kill -KILL "$CLI_PID" "$KEEPER" "${victims[@]}" || true
    eventually is_gone "$KEEPER"
    stop_agent || true
}

@test "after all processes die at once, gc leaves no residue, and can be repeated" {
    start_busy_agent
    kill_everything
    run as_user agentuser gc --dry-run
    assert_output_has "${CONTEXT:0:8}"
    getent passwd "$ACCOUNT"
    as_user agentuser gc
    assert_all_is_back
    as_user agentuser gc
    assert_all_is_back
}

@test "an orphaned context is collected by root, and not by another user" {
    start_busy_agent
    kill_everything
    as peer agentuser gc
    getent passwd "$ACCOUNT"
    as root agentuser gc
    assert_all_is_back
}

@test "gc leaves a live context alone, and destroy ends it" {
    start_busy_agent
    as_user agentuser gc
    as root agentuser gc
    refused as peer agentuser destroy "$CONTEXT"
    step true
    as_user agentuser destroy "$CONTEXT"
    eventually is_gone "$CLI_PID"
    assert_all_is_back
}

@test "a context ends when its ttl is over" {
    run agent --ttl 1s -- sleep 50
    ((status != 0 && status != 124))
    assert_output_has expired
    assert_no_residue
}

@test "a run sweeps away its user's expired contexts" {
    start_busy_agent --ttl 3s
    kill_everything
    eventually has_expired
    agent -- true
    assert_no_residue
    assert_unchanged
}

has_expired() {
    (($(date +%s) > $(cut -d ' ' -f 6 "$STATE/accounts/$ACCOUNT")))
}

@test "directories that the user moves during a run keep no entry of the agent's" {
    start_busy_agent
    user_sh 'mkdir ~/away; mv kept/inner ~/away/one; mv work ~/away/two; mv kept ~/away/three'
    stop_agent
    assert_no_residue
    user_sh 'mv ~/away/three kept; mv ~/away/two work; mv ~/away/one kept/inner'
    assert_unchanged
}

@test "a mode or an ACL entry that the user sets during a run stays" {
    start_agent --protect kept
    user_sh 'chmod 700 kept/inner; setfacl -m u:outsider:r kept/inner/file'
    stop_agent
    assert_equal "$(stat -c %a kept/inner)" 700
    getfacl kept/inner/file | grep -qx user:outsider:r--
}

@test "a directory that the agent has used and the user then moves and closes keeps the user's mode" {
    start_agent --protect kept
    step 'touch kept/inner/new work/inner/new; echo more >>work/inner/file'
    user_sh 'mv kept/inner ~/one; mv work/inner ~/two; chmod 750 ~/one ~/two'
    stop_agent
    assert_no_residue
    assert_equal "$(stat -c %a "$USER_HOME"/{one,two} | xargs)" "750 750"
    assert_equal "$(stat -c %U "$USER_HOME"/{one,two}/new | xargs)" "tester tester"
}

@test "a later context with the same uid inherits nothing" {
    printf '[accounts]\nuid-range = 70500-70500\n' >"$CONFIG"
    user_sh 'mkdir -m 700 ~/first; echo secret >~/first/file'
    start_busy_agent --write ../first
    step 'cat ../first/file'
    assert_equal "$ACCOUNT_UID" 70500
    stop_agent
    start_agent --protect .
    assert_equal "$ACCOUNT_UID" 70500
    for act in 'cat ../first/file' 'echo >>made/file' 'rm -f made/file' 'ls ~/file' \
        'ls "${TMPDIR:-/tmp}/file"' 'ls /dev/shm/file'; do
        refused step "$act"
    done
}

@test "a uid is not given out again before its residue is gone" {
    printf '[accounts]\nuid-range = 70500-70501\n' >"$CONFIG"
    start_busy_agent
    kill_everything
    cd /home/peer
    for _ in 1 2; do
        [[ $(as peer agentuser run -q -- id -u) == 7050[01] ]]
        assert_equal "$(getent passwd "$ACCOUNT_UID" | cut -d : -f 1)" "$ACCOUNT"
    done
    cd "$PROJECT"
    as_user agentuser gc
}

@test "a tree deeper than the descriptor limit is handed back" {
    as_user prlimit --nofile=1024 agentuser run --quiet --method "$METHOD" -- \
        mkdir -p "$(printf 'd/%.0s' {1..1500})"
    assert_equal "$(find d -user tester | wc -l)" 1500
}

@test "what an agent made unreadable even to itself is handed back" {
    agent_sh 'for top in . ~ /tmp; do
            mkdir -p $top/shut/inner; touch $top/shut/inner/file
            chmod 0 $top/shut/{inner/file,inner,}
        done'
    assert_equal "$(find shut -printf '%u %m\n' | uniq -c | xargs)" "3 tester 0"
}
