#!/usr/bin/env bats
# What a program that starts agents relies on: -C, run --report, and errors as JSON.

load helpers

# report_is FILTER VALUE [FILE]
report_is() {
    assert_equal "$(jq -c "$1" "${3:-r.json}")" "$2"
}

@test "-C acts as if started there, repeats as in git, and works inside" {
    user_sh 'mkdir -p a/b/kept; echo x >a/b/kept/file'
    cd /
    as_user agentuser -C "$PROJECT" -C '' -C a -C b run -q --read kept --report r.json -- sh -ec '
        echo "$PWD" >where; mkdir sub; touch sub/new; ! rm kept/file 2>/dev/null
        agentuser -C sub files --json -- new >seen
        agentuser -C sub run -q -- touch child'
    assert_equal "$(cat "$PROJECT/a/b/where")" "$PROJECT/a/b"
    report_is '[.files[].path]' "[\"$PROJECT/a/b/sub/new\"]" "$PROJECT/a/b/seen"
    report_is '[.status, .children[].created]' '[0,1]' "$PROJECT/a/b/r.json"
    as_user agentuser -C /tmp -C "$PROJECT/a/b" revert --yes -- where
    [[ ! -e $PROJECT/a/b/where && -e $PROJECT/a/b/sub/child && -e $PROJECT/a/b/kept/file ]]
}

@test "-C with no such directory runs nothing, and enters none that only sudo could" {
    run as_user agentuser -C missing run --report r.json -- touch made
    assert_status 125
    assert_output_has 'cannot change to missing'
    assert_equal "$(ls)" ''
    run as_user agentuser -C missing run --report "$PROJECT/r.json" -- touch made
    report_is '[.status, .context]' '[125,null]'
    run as_user agentuser -C
    assert_status 2
    run as root "SUDO_UID=$(id -u tester)" agentuser -C "$WORK" list
    assert_status 1
    assert_output_has 'Permission denied'
}

@test "the report has the summary and the status, and is no change of the agent's" {
    user_sh 'echo stale >r.json'
    run as_user agentuser run --name job --report r.json -- sh -c 'ls; touch a; exit 125'
    assert_status 125
    assert_output_has 'created 1: a'
    assert_output_lacks r.json
    report_is '[.name, .created, .deleted, .status, .error, .children]' '["job",1,0,125,null,[]]'
    assert_equal "$(stat -c %U r.json) $(created_files)" "tester $PROJECT/a"
    as_user agentuser revert --yes
    assert_equal "$(ls -A)" r.json
    remember --content .
    assert_equal "$(agent --dry-run --json --report r.json | jq -r .report)" "$PROJECT/r.json"
    assert_unchanged
}

@test "a run that is refused or cannot start its command has a report" {
    local options
    for options in --bogus '--ttl soon' --name '--write missing' '-p none' '--context none'; do
        # shellcheck disable=SC2086
        run agent $options --report r.json -- true
        assert_status 125
        assert_equal "$(jq -r '"\(.status) \(.context) agentuser: \(.error)"' r.json)" "125 null $output"
    done
    agent --report r.json -- no-such-program || assert_equal $? 127
    report_is '[.status, .created, (.error | test("cannot run"))]' '[127,0,true]'
    run as outsider agentuser -C /home/outsider run --report r.json -- true
    report_is '[.status, (.error | type)]' '[125,"string"]' /home/outsider/r.json
    run agent -- agentuser run --report r.json -- true
    assert_output_has 'not for a child'
}

@test "a signal leaves a report, whenever it comes, and SIGKILL leaves no stale one" {
    start_agent --report r.json
    step 'touch a'
    kill -TERM "$CLI_PID"
    eventually is_gone "$CLI_PID"
    run stop_agent
    report_is '[.status, .created, .error]' '[143,1,null]'

    # The start waits for the lock of the stores.
    local lock pid code=0 store=$USER_HOME/.local/state/agentuser/contexts
    exec {lock}<"$store"
    flock "$lock"
    become tester
    "${BECOME[@]}" agentuser run -qc --report r.json -- touch late {lock}<&- 3>&- &
    pid=$!
    eventually test ! -e r.json
    kill -HUP $pid
    exec {lock}<&-
    wait $pid || code=$?
    assert_equal "$code $(echo *)" '129 a r.json'
    report_is .status 129

    start_agent --report r.json
    kill -KILL "$CLI_PID"
    eventually has_no_residue
    [[ ! -e r.json ]]
}

@test "whatever the agent puts at the report's path gives way, and leads nowhere" {
    user_sh 'mkdir ~/mine; echo mine >~/mine/r.json'
    remember --content ../mine
    local trick forge='echo {} >out/r.json'
    for trick in "$forge" "$forge; chmod 400 out/r.json; chmod 500 out" 'mkdir -p out/r.json/x' \
        'ln -s ~/mine/r.json out/r.json' 'mkfifo out/r.json' 'rmdir out' 'rmdir out; touch out' \
        'rmdir out; ln -s ~/mine out' "mv out old; mkdir out; $forge" 'touch a; ln a out/r.json'; do
        user_sh 'rm -rf ./*; mkdir out'
        agent_sh --report out/r.json "$trick"
        assert_equal "$(stat -c '%F %U %h' out/r.json)" 'regular file tester 1'
        report_is .status 0 out/r.json
    done
    assert_unchanged
}

@test "a report is refused through a symlink, and where the agent would have the last word" {
    user_sh 'mkdir ~/mine; echo mine >~/mine/r.json; ln -s ~/mine out; ln -s ~/mine/r.json link
        mkfifo fifo; touch log; ln -s project ~/alias'
    remember --content . ../mine
    local words
    for words in out/r.json "$PROJECT/out/r.json" link fifo . missing/r.json /etc/r.json /dev/fd/9 \
        /dev/stderr '/dev/fd/4 4>&1' 'log >log' '/dev/fd/4 4>>log'; do
        run user_sh "agentuser run --report $words -- touch made"
        assert_status 125
        assert_output_has 'agentuser: --report '
    done
    assert_unchanged
    user_sh 'cd ~/alias; agentuser run -q --report "$PWD/r.json" -- true'
    report_is .status 0

    start_agent
    run as_user agentuser run --context "$CONTEXT" --report r.json -- touch made
    assert_output_has 'stays live'
    as_user agentuser run --context "$CONTEXT" --report ../r.json -- touch made
    report_is '[.context, .created]' "[\"$CONTEXT\",1]" ../r.json
}

@test "no profile can name a report" {
    user_sh 'echo mine >mine; printf "[profile]\nreport = mine\n" >p.ini'
    run agent -p ./p.ini -- true
    assert_status 125
    assert_equal "$(cat mine)" mine
}

@test "a report goes to a descriptor, which the agent neither has nor forges" {
    user_sh 'agentuser run -q --report /dev/fd/4 4>&1 >/dev/null -- sh -c "! echo x >&4" 2>/dev/null |
        cat >../piped'
    report_is .status 0 ../piped
    local trick
    for trick in true 'seq 1000 >r.json' 'rm r.json; echo {} >r.json'; do
        user_sh 'agentuser run -q --report /dev/fd/4 4>r.json -- sh -c "$1"' "$trick"
        report_is .status 0
    done
    user_sh 'for i in 1 2; do agentuser run -q --report /dev/fd/4 4>>../all -- true; done'
    report_is .status $'0\n0' ../all
    agent --report /dev/null -- true
    run agent --report /dev/full -- true
    assert_status 125
    assert_output_has 'cannot write the report'
}

# fails_as_json STATUS COMMAND...: stdout is the error, with the words that stderr has.
fails_as_json() {
    local - code=0 && set +T
    "${@:2}" >"$WORK/out" 2>"$WORK/err" || code=$?
    assert_equal "$code $(jq -r '"\(.status) agentuser: \(.error)"' "$WORK/out")" \
        "$1 $1 $(tail -n 1 "$WORK/err")"
}

@test "every command tells of wrong usage and of a failure in JSON" {
    local command
    for command in $(agentuser --help | sed -n '/^  run /d; s/^  \([a-z][a-z]*\) .*/\1/p') bogus; do
        fails_as_json 2 as_user agentuser "$command" --bogus --json
    done
    for command in files diff revert redo keep checkpoint destroy approve log 'profile show' \
        'create -p' 'explain . -p' 'grant --read .' '-C missing files'; do
        # shellcheck disable=SC2086
        fails_as_json 1 as_user agentuser $command none --json
    done
    fails_as_json 125 as_user agentuser run --dry-run --json --write missing
    fails_as_json 2 as_user agentuser-tag get --json
    fails_as_json 2 agent -- agentuser files --bogus --json
    fails_as_json 1 agent -- agentuser doctor --json
    assert_equal "$(agent -- agentuser-request read --json | jq .status)" 2
    fails_as_json 1 as_user agentuser redo --json
}

@test "an error in JSON stays out of the agent's stdout, and out of a result" {
    assert_equal "$(agent --bogus --json -- true 2>"$WORK/err")" ''
    assert_equal "$(tail -n 1 "$WORK/err" | jq .status)" 125
    assert_equal "$(agent --json -- missing 2>&1 | grep '^{' | jq -c '[.status, .created]' | xargs)" \
        '[127,null] [null,0]'
    run agent --bogus true --json
    assert_output_lacks '{'

    user_sh 'echo old >file'
    agent_sh --no-undo 'echo new >file'
    run user_sh 'agentuser diff --json >../out'
    assert_equal "$(tail -n 1 <<<"$output" | jq .status)" 1
    report_is '.files | length' 1 ../out
    agent_sh 'echo newer >file'
    user_sh 'echo mine >file'
    run as_user agentuser revert --yes --json
    assert_equal "$status $(jq -c '[.conflicts, .error]' <<<"$output")" '1 [1,null]'
}
