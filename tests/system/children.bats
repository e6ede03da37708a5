#!/usr/bin/env bats
# agentuser run inside a context.
# shellcheck disable=SC2016 # scripts for other shells

load helpers
load family

no_accounts() {
    [[ -z $(ls "$STATE/accounts") ]]
}

@test "a child has its own account, context and home, and passes on input and status" {
    run agent_sh 'echo "$USER $AGENTUSER_CONTEXT $HOME"
        echo in | A=1 agentuser run --env B=2 -- bash -c "echo \$USER \$AGENTUSER_CONTEXT \$HOME \$A\$B \$(cat) \$PWD; exit 7"'
    assert_status 7
    read -ra parent <<<"${lines[0]}"
    read -ra child <<<"${lines[1]}"
    [[ ${child[0]} == agent-* && ${child[0]} != "${parent[0]}" ]]
    [[ ${child[1]} != "${parent[1]}" && ${child[2]} == "$USER_HOME" ]]
    agent_sh 'touch ~/parents; agentuser run -- bash -ec "test ! -e ~/parents; touch ~/childs"; test ! -e ~/childs'
    assert_equal "${child[*]:3}" "12 in $PROJECT"
}

@test "a child's options narrow, and asking for more is an error that names it" {
    user_sh 'mkdir docs ~/other && echo x >docs/a && echo s >secret'
    start_agent --read docs --hide secret --ttl 1h --net "$ONE"
    step 'agentuser run touch made'
    refused step 'agentuser run --read . touch more'
    refused step 'agentuser run --no-files cat "$PWD/docs/a"'
    assert_equal "$(step 'agentuser run --no-files --read docs cat "$PWD/docs/a"')" x
    refused step 'agentuser run --write . touch docs/b'
    refused step 'agentuser run --write . grep s secret'
    for option in "--write docs" "--read secret" "--read $USER_HOME" "--write /etc" "--ttl 2h" \
        "--net $TWO" "--net all" --no-undo "--profile default"; do
        run step "agentuser run $option touch never"
        assert_status 125
        assert_output_has "${option%% *}"
    done
    [[ ! -e never ]]
    as_user agentuser grant "$CONTEXT" --write "$USER_HOME/other"
    step "agentuser run touch $USER_HOME/other/granted"
}

@test "moving a directory does not show a child what is hidden in it" {
    user_sh 'mkdir sub && echo s >sub/secret'
    refused agent_sh --hide sub/secret 'mv sub moved; agentuser run grep s moved/secret'
}

@test "children nest four deep, and a profile can deny them" {
    agent_sh 'agentuser run agentuser run agentuser run agentuser run true'
    run agent_sh 'agentuser run agentuser run agentuser run agentuser run agentuser run true'
    assert_status 125
    assert_output_has "at most 4 deep"
    profile 'children = deny'
    run agent_sh -p "$PROFILE" 'agentuser run true'
    assert_status 125
    assert_output_has "not allowed"
}

@test "a family has at most sixteen live children" {
    start_agent
    step 'for i in {1..16}; do agentuser run sh -c "touch up$i; exec sleep 60" &>/dev/null & done'
    eventually test -e up1 -a -e up16
    eventually bash -c '(($(ls up* | wc -l) == 16))'
    run step 'agentuser run true'
    assert_output_has "16 live children"
}

@test "list shows the tree, and every end of a parent ends its children" {
    for how in exit destroy kill; do
        start_agent --name "top-$how"
        step "agentuser run --name kid-$how agentuser run sh -c 'touch $how; sleep 60' &>/dev/null &"
        eventually test -e $how
        run as_user agentuser list
        assert_output_has $'\n  kid-'$how
        assert_equal "$(as_user agentuser list --json |
            jq -r ".contexts[] | select(.name == \"kid-$how\") | .parent")" "$CONTEXT"
        case $how in
        destroy) as_user agentuser destroy "$CONTEXT" ;;
        kill) kill -KILL "$CLI_PID" ;;
        esac
        stop_agent || [[ $how != exit ]]
        eventually no_accounts
    done
}

@test "the summary, files, revert and redo of a parent cover its children" {
    user_sh 'echo 0 >a; echo 0 >b'
    run as_user agentuser run -- bash -ec 'echo 1 >>a
        agentuser run --name first sh -c "echo 2 >>a; echo 2 >new"
        agentuser run sh -c "echo 3 >>new"'
    assert_status 0
    assert_output_has "child first:"
    assert_equal "$(created_files)" "$PROJECT/new"
    as_user agentuser revert --yes
    assert_equal "$(ls && cat a)" $'a\nb\n0'
    as_user agentuser redo --yes
    assert_equal "$(cat a new | xargs)" "0 1 2 2 3"
    agent_sh 'agentuser run sh -c "echo 1 >>b"; echo 2 >>b'
    as_user agentuser revert --yes
    assert_equal "$(cat b)" 0
}

@test "the manual's planner has no network, and its fetcher no files" {
    example() { awk -v open="\`\`\`$1" '/^## Provenance/ { exit } /^```/ { on = $0 == open; next } on' "$SOURCE/docs/delegation.md"; }
    example ini | sed "s/example.org/$ONE/" >"$PROFILE"
    example sh | sed "s|https://|http://|; s/example.org/$ONE/g" >plan.sh
    agent -p "$PROFILE" -- sh -e plan.sh
    assert_equal "$(cat page.html)" hello
    refused agent_sh -p "$PROFILE" "$CURL $ONE"
    refused agent_sh -p "$PROFILE" "agentuser run $CURL $ONE"
    refused agent_sh -p "$PROFILE" "agentuser run --no-files --net $ONE cat $PROJECT/plan.sh"
}

@test "a revoke on a parent ends the children that hold that right, and no others" {
    user_sh 'mkdir docs ~/other'
    start_agent --write "$USER_HOME/other"
    step "agentuser run --name wide agentuser run --name deep sh -c 'touch deep; exec sleep 60' &>/dev/null &"
    step "agentuser run --name narrow --read $USER_HOME/other sh -c 'touch narrow; exec sleep 60' &>/dev/null &"
    eventually test -e deep -a -e narrow
    run as_user agentuser revoke "$CONTEXT" --write "$USER_HOME/other"
    assert_status 0
    assert_equal "$(as_user agentuser list --json |
        jq -r '.contexts[] | select(.parent and .account) | .name')" narrow
    assert_output_has "ended the child wide"
}

@test "a grant to a child stays within its parent" {
    user_sh 'mkdir docs ~/other'
    start_agent
    step "agentuser run --name kid --read docs sh -c 'touch up; exec sleep 60' &>/dev/null &"
    eventually test -e up
    as_user agentuser grant kid --write docs
    run as_user agentuser grant kid --write "$USER_HOME/other"
    assert_status 1
    assert_output_has "more than its parent"
    as_user agentuser grant "$CONTEXT" --write "$USER_HOME/other"
    as_user agentuser grant kid --write "$USER_HOME/other"
}

@test "a child types its parent's commands" {
    profile '[commands]' 'allow = id -un'
    assert_equal "$(agent_sh -p "$PROFILE" 'agentuser run agentuser run id -un')" tester
}

@test "a child that has ended leaves no descriptor, thread or process in the broker" {
    holdings() {
        local broker
        broker=$(pgrep -u tester -x agentuser-broke)
        echo "$(find "/proc/$broker"/{fd,task} -mindepth 1 -maxdepth 1 | wc -l) $(pgrep -cP "$broker")"
    }
    holds() { [[ $(holdings) == "$1" ]]; }
    start_agent --net none
    local before
    before=$(holdings)
    step 'for i in 1 2 3; do agentuser run true; done'
    eventually holds "$before"
}
