#!/usr/bin/env bats
# Stores that an earlier release wrote open whole. upgrade.bash tells what is in them.
# shellcheck disable=SC2016 # scripts for other shells

load helpers
load upgrade

setup() {
    local carry=$SOURCE/tests/tools/carry-stores data=$SOURCE/tests/system/upgrade.store
    common_setup
    user_sh 'git config --global user.name tester; git config --global user.email tester@localhost'
    if [[ -z ${OLD_SOURCE-} ]]; then
        as_user "$carry" unpack <"$data"
        return
    fi
    play_with_old_build
    [[ -z ${RECORD-} ]] || "$carry" pack "$PROJECT" "$USER_HOME/.local/state/agentuser" >"$data"
}

# The files, the commits, and what is not committed, each on a line.
state() {
    as_user git fsck --no-dangling >&2 || echo 'not sound'
    find . -name .git -prune -o -type l -printf '%P>%l\n' -o -type f -printf '%P=' -exec cat {} \; |
        sort | paste -sd ' '
    as_user git log --format=%s | paste -sd ,
    as_user git --no-optional-locks status --porcelain | paste -sd ,
}

AT_START='deleted=one edited=one moved=one notes=untracked other=one tree/leaf=one twin2=one twin=one
first
?? notes'
AT_CHECKPOINT='edited=two notes=untracked other=one renamed=one twin2=two twin=two
agent 1,first
?? notes'
AS_LEFT='created=new edited=three link>edited other=one renamed=one twin2=two twin=two
agent 2,agent 1,first
?? created,?? link'
REDONE='edited=three later=new link>edited other=two renamed=one twin2=two twin=two
agent 3,agent 2,agent 1,first
?? later,?? link'

# leads_to STATE COMMAND...
leads_to() {
    as_user agentuser "${@:2}" --yes
    assert_equal "$(state)" "$1"
}

@test "list shows both contexts, and gc keeps them" {
    as_user agentuser gc
    run as_user agentuser list --json
    assert_equal "$(jq -c '[.contexts[] | [.name, .state, .changes > 0, .can_redo]] | sort' <<<"$output")" \
        '[["reverted","ended",false,true],["worked","ended",true,false]]'
    assert_equal "$(state)" "$AS_LEFT"
}

@test "files lists each change as revertible, and no line is damaged" {
    as_user agentuser files --json worked >"$WORK/json"
    jq -e '.damaged_lines == 0' "$WORK/json"
    run jq -r --arg top "$PROJECT/" '.files[] | select(.revertible and (.changed_since | not)) |
        "\(.change) \(.path | ltrimstr($top))."' "$WORK/json"
    for change in 'created created' 'created link' 'deleted deleted' 'deleted notes' \
        'deleted tree/leaf' 'modified edited' 'modified twin' 'renamed renamed'; do
        assert_output_has "$change."
    done
}

@test "diff shows the old and the new versions" {
    run as_user agentuser diff worked
    assert_status 0
    assert_output_has $'+++ b/edited\n@@ -1 +1 @@\n-one\n+three'
    assert_output_has '-untracked'
    assert_output_has '+new'
}

@test "a revert takes back the files and the commits, and a redo brings them again" {
    leads_to "$AT_START" revert worked
    [[ twin -ef twin2 ]]
    leads_to "$AS_LEFT" redo worked
    leads_to "$AT_START" revert worked
}

@test "a revert goes to the old checkpoint" {
    leads_to "$AT_CHECKPOINT" revert worked --to 1
    leads_to "$AT_START" revert worked
}

@test "the old release's revert is redone, with its commit" {
    leads_to "$REDONE" redo reverted
    leads_to "$AS_LEFT" revert reverted
    leads_to "$AT_START" revert worked
}

@test "the user's later edit is a conflict, which --force and redo settle" {
    user_sh 'echo mine >edited'
    run as_user agentuser revert --yes worked
    assert_status 1
    assert_equal "$(cat edited deleted)" $'mine\none'
    leads_to "$AT_START" revert worked --force
    as_user agentuser redo --yes worked
    assert_equal "$(cat edited)" mine
}

@test "the user's commit on top of the old context's stays" {
    user_sh 'echo mine >other; git commit -qam mine'
    run as_user agentuser revert --yes worked
    assert_status 1
    as_user git fsck --no-dangling
    assert_equal "$(as_user git log --format=%s | paste -sd ,)" 'mine,agent 2,agent 1,first'
    assert_equal "$(cat edited other)" $'one\nmine'
}

@test "keep accepts the changes" {
    tag_of created
    as_user agentuser keep worked
    refused tag_of created
    leads_to "$AS_LEFT" revert worked
}

@test "an old context is resumed, and then reverted as a whole" {
    agent_sh --context worked 'echo four >edited; git commit -qam "agent 4"'
    leads_to "$AT_START" revert worked
}

# The released version kept no sums, so they are made from the files as they are now.
@test "what a quick revert put back is not taken for the agent's version" {
    user_sh 'echo one >quick; touch -d 2001-02-03 quick
        agentuser run -q --name quick -- sh -c "echo two >quick"
        agentuser revert --yes quick
        rm -r "$(dirname "$(grep -l /quick ~/.local/state/agentuser/contexts/*/journal)")"/{sums,left}'
    as_user agentuser redo --yes quick
    assert_equal "$(<quick)" two
    as_user agentuser revert --yes quick
    assert_equal "$(<quick)" one
}
