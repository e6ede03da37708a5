#!/usr/bin/env bats
# The journal and the saved versions where things go wrong or cost room: calls that fail,
# checkpoints, the limit, a full disk, hard links, and agentuser's own changes to files.
# variants: auto acl basic
# shellcheck disable=SC2016 # scripts for other shells

load helpers

teardown() {
    cd /
    [[ -z ${SMALL_DISK-} ]] || umount -l "$SMALL_DISK"
    common_teardown
}

revert() {
    as_user agentuser revert --yes "$@"
}

# The changes, as "modified a, created b".
changes() {
    as_user agentuser files --json |
        jq -r '[.files[] | "\(.change) \(.path | sub(".*/project/"; ""))"] | join(", ")'
}

# limit_to SIZE: the saved-limit of the user's profile `own`.
limit_to() {
    user_sh 'mkdir -p ~/.config/agentuser/profiles
        printf "[profile]\nsaved-limit = %s\n" "$1" >~/.config/agentuser/profiles/own.ini' "$1"
}

@test "after a directory's rename has failed, its target goes back to a checkpoint" {
    user_sh 'mkdir new out; echo user >out/file; echo other >new/other'
    agent_sh 'echo good >>out/file; agentuser checkpoint; ! mv -T new out && rm out/file'
    revert --to 1
    assert_equal "$(xargs <out/file)" 'user good'
}

@test "a directory's rename that fails does not make the user's edit in its target the agent's" {
    user_sh 'mkdir new out; echo other >new/other'
    start_agent
    step 'echo agent >out/file'
    as_user agentuser files
    user_sh 'echo user >draft; mv draft out/file'
    refused step 'mv -T new out'
    stop_agent
    refused revert
    assert_equal "$(cat out/file)" user
}

@test "what the user does to a path after the agent was refused there is not the agent's" {
    limit_to 8K
    user_sh 'head -c 60K /dev/urandom | tee written removed >replaced; echo small >source'
    start_agent --profile own
    refused step 'echo agent >written'
    refused step 'rm removed'
    refused step 'mv source replaced'
    as_user agentuser files
    user_sh 'echo user | tee -a written removed replaced source'
    stop_agent
    assert_equal "$(changes)" ''
}
