#!/usr/bin/env bats
# checkpoint, and going back to one.
# variants: auto acl basic auto@tmpfs auto@overlay basic@overlay

load helpers

@test "one bad step is taken back while the agent lives and goes on" {
    user_sh 'echo user >a; echo user >b'
    start_agent
    step 'echo good >>a; echo good >new; agentuser checkpoint --name good'
    step 'echo bad >>a; echo bad >new; rm b; touch junk'
    run as_user agentuser diff --since good
    assert_output_has $' good\n+bad'
    assert_equal "$(created_files --since 1)" "$PROJECT/junk"
    as_user agentuser revert --to good --yes
    assert_equal "$(step 'echo on >>a; echo on >>new; cat a b new; ls' | xargs)" \
        'user good on user good on a b new'
    stop_agent
    as_user agentuser revert --yes
    assert_equal "$(cat ./* | xargs)" 'user user'
}

@test "a file that is open for writing across a checkpoint goes back to it" {
    user_sh 'echo user >log'
    start_agent
    step 'mkfifo ~/go ~/done
        (exec 4>>log; while :; do read -r word <~/go; echo $word >&4; : >~/done; done) &>/dev/null &'
    step 'echo good >~/go; cat ~/done'
    as_user agentuser checkpoint
    step 'echo bad >~/go; cat ~/done'
    as_user agentuser revert --to 1 --yes
    step 'echo on >~/go; cat ~/done'
    assert_equal "$(xargs <log)" 'user good on'
}

@test "a file that is mapped for writing across a checkpoint goes back to it" {
    user_sh 'echo u >map'
    install -m 755 "$(command -v write-mapped)" ./write-mapped
    start_agent
    step 'mkfifo ~/go ~/done; ./write-mapped map ~/go ~/done &>/dev/null &'
    step 'printf g >~/go; cat ~/done'
    as_user agentuser checkpoint
    step 'printf b >~/go; cat ~/done'
    assert_equal "$(cat map)" b
    as_user agentuser revert --to 1 --yes
    assert_equal "$(cat map)" g
}

@test "an ended context takes checkpoints, which are numbered and listed" {
    agent_sh 'echo 1 >a'
    assert_equal "$(as_user agentuser checkpoint --name first --json | jq .number)" 1
    as_user agentuser checkpoint
    agent_sh --continue 'echo 2 >a'
    assert_equal "$(as_user agentuser checkpoint --list --json | jq -c '[.checkpoints[].name]')" \
        '["first",null]'
    refused as_user agentuser checkpoint --name 7
    refused as_user agentuser revert --to 3 --yes
    assert_equal "$(cat a)" 2
    as_user agentuser revert --to=first --yes
    assert_equal "$(cat a)" 1
}

@test "gc removes records that are older than the user says" {
    agent_sh --name job 'touch a'
    touch -d '2 days ago' "$USER_HOME"/.local/state/agentuser/contexts/*/journal
    as_user agentuser gc --older-than 3d
    as_user agentuser files job
    as_user agentuser gc --older-than 1d
    refused as_user agentuser files job
}
