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
