#!/usr/bin/env bats
# Sensitive paths and marked files.
# shellcheck disable=SC2016 # scripts for other shells

load helpers
load family

sensitive() {
    user_sh 'mkdir data && echo secret >data/a && echo plain >plain'
    profile '[paths]' 'sensitive = data' '[network]' "allow = $ONE, $TWO" "$@"
}

mark_of() {
    as_user agentuser-tag get --json "$1" | jq -r '.files[0].mark'
}

@test "reading a sensitive file narrows the network and cuts open connections" {
    sensitive "after-sensitive = $TWO"
    start_agent -p "$PROFILE"
    step "cat plain; ls data; $CURL $ONE; touch before"
    step "curl -sN $ONE/slow >/tmp/slow 2>&1 &"
    eventually step 'grep hello /tmp/slow'
    [[ ! -e $WORK/cut ]]
    step 'exec 5<data/a'
    eventually test -e "$WORK/cut"
    refused step "$CURL $ONE"
    step "$CURL $TWO; cp data/a after"
    stop_agent
    grep -q "sensitive file $PROJECT/data/a was read" "$WORK/main.log"
    assert_equal "$(mark_of before) $(mark_of after)" "null 1 $TWO"
}

@test "a child's read narrows its parent and later children, and marks what they write" {
    sensitive
    start_agent -p "$PROFILE"
    step "$CURL $ONE; agentuser run $CURL $ONE; agentuser run --read data cat data/a"
    refused step "$CURL $ONE"
    refused step "agentuser run $CURL $ONE"
    step 'echo x >parents; agentuser run sh -c "echo x >childs"'
    stop_agent
    assert_equal "$(mark_of parents) $(mark_of childs)" "1 none 1 none"
}

@test "a later context is narrowed by a marked file, until the user lifts the mark" {
    sensitive
    agent_sh -p "$PROFILE" 'cp data/a copy'
    as_user agentuser keep
    start_agent
    step "cat plain; $CURL $ONE; cat copy"
    refused step "$CURL $ONE"
    refused step 'agentuser-tag clear --mark copy'
    stop_agent
    as_user agentuser-tag clear --mark .
    assert_equal "$(agent_sh "cat copy; $CURL $ONE; echo \${http_proxy-direct}" | xargs)" \
        "secret hello direct"
}

@test "a mark of an unknown version leaves no host" {
    sensitive "after-sensitive = $ONE"
    agent_sh -p "$PROFILE" 'cp data/a copy'
    agent_sh "cat copy; $CURL $ONE"
    setfattr -n user.agentuser.sensitive -v "2 $ONE" copy
    refused agent_sh "cat copy; $CURL $ONE"
}

@test "a lasting home counts as marked as a whole" {
    sensitive '[profile]' 'home = lasting'
    agent_sh -p "$PROFILE" "$CURL $ONE; cp data/a ~/copy"
    refused agent_sh -p "$PROFILE" "cat ~/copy; $CURL $ONE"
}

@test "a sensitive path stays so for children after a revoke and a grant" {
    sensitive
    start_agent -p "$PROFILE"
    as_user agentuser revoke "$CONTEXT" --write data
    as_user agentuser grant "$CONTEXT" --write data
    step "$CURL $ONE; agentuser run cat data/a"
    refused step "$CURL $ONE"
}

@test "a live context is granted no sensitive or marked files that it cannot watch" {
    sensitive
    agent_sh -p "$PROFILE" 'cp data/a copy'
    user_sh 'mkdir ~/elsewhere ~/plain'
    start_agent -p "$PROFILE" --hide data
    run as_user agentuser grant "$CONTEXT" --read data
    assert_output_has "sensitive or marked"
    refused step 'cat data/a'
    stop_agent
    cd "$USER_HOME/elsewhere"
    start_agent
    as_user agentuser grant "$CONTEXT" --read "$USER_HOME/plain"
    run as_user agentuser grant "$CONTEXT" --read "$PROJECT"
    assert_output_has "sensitive or marked"
    refused step "cat $PROJECT/copy"
}

@test "a sensitive read ends the commands that run as the user, and later ones must ask" {
    sensitive '[commands]' 'allow = sleep 986' 'allow = id -un'
    start_agent -p "$PROFILE"
    assert_equal "$(step 'id -un')" tester
    step 'sleep 986 &>/dev/null &'
    eventually pgrep -u tester -fx 'sleep 986'
    step 'cat data/a'
    eventually refused pgrep -u tester -fx 'sleep 986'
    as_user agentuser approve "$CONTEXT" --wait --answer no >"$WORK/asked" &
    refused step 'id -un'
    wait $!
    grep -q 'a command as you (a sensitive file was read): id -un' "$WORK/asked"
    as_user agentuser approve "$CONTEXT" --wait --answer once &
    assert_equal "$(step 'agentuser-request command id -u')" "$(id -u tester)"
    wait $!
}

@test "a sensitive read closes published ports" {
    sensitive
    start_agent -p "$PROFILE" --publish 8083
    step 'socat TCP-LISTEN:8083,reuseaddr,fork "SYSTEM:echo hi" &>/dev/null &'
    hear() { socat -u TCP:127.0.0.1:8083 - | grep hi; }
    eventually hear
    step 'cat data/a'
    refused hear
}
