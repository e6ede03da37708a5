#!/usr/bin/env bats
# files, revert, redo, keep, list and the summary of a run.
# variants: auto acl basic

load helpers

# A field of the one change at a path.
field() {
    as_user agentuser files --json | jq -r ".files[] | select(.path == \"$PROJECT/$1\") | .$2"
}

# What is typed before the question is discarded.
revert_answering() {
    : >"$WORK/screen"
    # shellcheck disable=SC2094 # the answer waits for the output
    { eventually grep -qF '[y/N]' "$WORK/screen" && echo "$1"; } |
        as_user script -qec 'agentuser revert' /dev/null >"$WORK/screen"
}

@test "a run ends with what it changed and the command that undoes it" {
    run as_user agentuser run --method "$METHOD" --name job -- sh -c 'mkdir out && touch out/a b'
    assert_status 0
    assert_output_has 'created 3: b, out/'
    assert_output_has 'to undo: agentuser revert job'
    run as_user agentuser run --method "$METHOD" -- true
    assert_output_has 'no changes'
    assert_output_lacks 'revert'
}

@test "with --json the summary goes to stderr, and stdout stays the command's" {
    as_user agentuser run --method "$METHOD" --json -- sh -c 'touch a; echo out' \
        >"$WORK/out" 2>"$WORK/err"
    assert_equal "$(cat "$WORK/out")" out
    assert_equal "$(tail -n 1 "$WORK/err" | jq .created)" 1
}

@test "a new file that would later run as the user is called out, even with --quiet" {
    run agent_sh 'echo true >.envrc'
    assert_status 0
    assert_output_has '.envrc is new'
}

@test "revert and redo alternate between the same two trees" {
    user_sh 'echo mine >mine'
    remember --content .
    agent_sh 'mkdir -p a/b; echo x >a/b/f; ln a/b/f twin; ln -s mine link; mkfifo pipe; chmod 500 a/b'
    dump --content . >"$WORK/changed"
    for _ in 1 2; do
        as_user agentuser revert --yes
        assert_unchanged
        assert_equal "$(created_files)" ''
        as_user agentuser redo --yes
        dump --content . | diff -u "$WORK/changed" -
    done
    refused as_user agentuser redo --yes
}

@test "revert changes nothing with --dry-run, or with neither a terminal nor --yes" {
    agent_sh 'touch new'
    run as_user agentuser revert --dry-run
    assert_status 0
    assert_output_has 'remove    new'
    run as_user agentuser revert </dev/null
    assert_status 1
    assert_output_has '--yes'
    [[ -e new ]]
}

@test "on a terminal revert asks, and only yes goes on" {
    agent_sh 'touch new'
    refused revert_answering n
    grep -q 'nothing was changed' "$WORK/screen"
    [[ -e new ]]
    revert_answering y
    [[ ! -e new ]]
}

@test "revert takes paths, and refuses one that the context did not change" {
    agent_sh 'mkdir d; touch d/a b'
    refused as_user agentuser revert --yes -- d typo
    refused as_user agentuser revert --yes --
    as_user agentuser revert --yes -- ./d/
    assert_equal "$(ls)" b
}

@test "revert leaves the user's edit, copy and addition, and --force takes only the edit" {
    agent_sh 'mkdir d; echo a >d/a; echo a >edited; echo a >plain'
    user_sh 'echo u >d/mine; echo user >>edited; cp -a plain copy'
    run as_user agentuser revert --yes --json
    assert_status 1
    assert_equal "$(jq -c '[.files[].conflict]' <<<"$output")" '["not_empty",null,"changed_since",null]'
    assert_equal "$(echo ./* d/*)" './copy ./d ./edited d/mine'
    refused as_user agentuser revert --yes --force
    assert_equal "$(echo ./* d/*)" './copy ./d d/mine'
    as_user agentuser redo --yes
    assert_equal "$(tail -n 1 edited)" user
}

@test "a file whose tag an editor dropped is listed as changed since" {
    agent_sh 'echo a >file'
    assert_equal "$(field file tagged) $(field file changed_since)" 'true false'
    user_sh 'echo b >draft; mv draft file'
    assert_equal "$(field file tagged) $(field file changed_since)" 'false true'
}

@test "kept files lose their tags and are not reverted" {
    agent_sh 'touch a b'
    tag_of a
    as_user agentuser keep -- a
    refused tag_of a
    as_user agentuser revert --yes
    assert_equal "$(ls)" a
}

@test "a live context can be listed and reverted in part, and goes on with its own files" {
    start_agent --protect "$PROJECT"
    step 'echo 1 >stays; echo 1 >goes'
    assert_equal "$(field stays changed_since)" false
    assert_equal "$(as_user agentuser list --json | jq -r '.contexts[].state')" live
    as_user agentuser revert --yes -- goes
    step 'test ! -e goes; echo 2 >>stays; echo 3 >goes'
    stop_agent
    as_user agentuser revert --yes
    assert_equal "$(ls)" ''
}

@test "list shows an ended context while it has something to revert or redo, and gc then prunes it" {
    agent --name idle -- true
    agent --name busy -- touch file
    assert_equal "$(as_user agentuser list --json | jq -c '[.contexts[].name]')" '["busy"]'
    assert_equal "$(as_user agentuser list --all --json | jq '.contexts | length')" 2
    as_user agentuser revert --yes
    as_user agentuser gc
    assert_equal "$(as_user agentuser list --all --json | jq -c '[.contexts[].can_redo]')" '[true]'
}

@test "a damaged journal line is named, and the rest is reverted" {
    agent_sh 'touch file'
    echo garbage >>"$(echo "$USER_HOME"/.local/state/agentuser/contexts/*/journal)"
    run as_user agentuser revert --yes
    assert_output_has 'damaged at line'
    [[ ! -e file ]]
}
