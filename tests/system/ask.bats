#!/usr/bin/env bats
# Questions: ask zones and requests, answered on the terminal, by a script or by a program.
# shellcheck disable=SC2016 # the scripts are for the terminal's shell and the agent's

load helpers
load terminal

OWN=$USER_HOME/.config/agentuser

setup() {
    common_setup
    user_sh 'mkdir -p docs ~/notes "$1/profiles"; echo old >docs/a; echo hint >~/notes/n' "$OWN"
}

teardown() {
    if [[ -S $USER_HOME/tmux ]]; then close_terminal; fi
    common_teardown
}

# profile LINE...: the [profile] of the profile "p".
profile() {
    printf '%s\n' '[profile]' "$@" | as_user tee "$OWN/profiles/p.ini" >/dev/null
}

# answering ANSWER SCRIPT: the agent's step, whose first question gets that answer.
answering() {
    local code=0 answerer
    as_user agentuser approve "$CONTEXT" --wait --json --answer "$1" >"$WORK/asked" &
    answerer=$!
    step "$2" || code=$?
    wait "$answerer" || return 125
    return $code
}

open_questions() {
    [[ $(as_user agentuser approve "$CONTEXT" --list --json | jq '.questions | length') == "$1" ]]
}

@test "no refuses a change, once allows it, and revert undoes it" {
    user_sh 'echo old >docs/b'
    start_agent --ask docs
    refused answering no 'echo new >docs/b'
    answering once 'echo new >docs/a'
    assert_equal "$(jq -r '.questions[0].subject' "$WORK/asked")" "$PROJECT/docs/a"
    assert_equal "$(cat docs/a docs/b)" $'new\nold'
    grep -q 'answer with: agentuser approve' "$WORK/main.log"
    stop_agent
    as_user agentuser revert --yes
    assert_equal "$(cat docs/a)" old
}

@test "folder answers for all that is in and below it, and for nothing beside it" {
    user_sh 'mkdir -p docs/in/deep docs/inner; touch docs/in/{a,b,c,deep/d} docs/inner/e'
    start_agent --ask docs
    step '(echo new >docs/in/a) &>/dev/null &'
    eventually open_questions 1
    step 'for name in in/b a; do (echo new >docs/$name) &>/dev/null & done'
    eventually open_questions 3
    as_user agentuser approve "$CONTEXT" --answer folder --number 1
    eventually test -s docs/in/a -a -s docs/in/b
    open_questions 1
    as_user agentuser approve "$CONTEXT" --answer no
    step 'rm docs/in/c; echo new >docs/in/deep/d'
    refused answering no 'echo new >docs/inner/e'
    assert_equal "$(cat docs/a docs/in/deep/d docs/inner/e)" $'old\nnew'
}

@test "always is saved for the project, and the next run does not ask" {
    user_sh 'echo old >"docs/it'\''s ; #1"'
    start_agent --ask docs
    answering always 'echo new >docs/it*'
    stop_agent
    grep -qF "[directory \"$PROJECT\"]" "$OWN/config.ini"
    agent_sh --ask docs 'echo newer >docs/it*'
    assert_equal "$(cat docs/it*)" newer
}

@test "no answer in time is a no" {
    profile 'ask-timeout = 1s'
    refused agent_sh -p p --ask docs 'echo new >docs/a'
    assert_equal "$(cat docs/a)" old
}

@test "a flood is merged or refused, and other processes go on" {
    user_sh 'touch docs/{1..20}'
    start_agent --ask docs
    step 'for i in 1 2 3; do (echo new >>docs/a) >/dev/null 2>&1 & done'
    eventually open_questions 1
    step 'echo own >docs/own; for i in {1..20}; do (echo new >docs/$i) >/dev/null 2>&1 & done'
    eventually open_questions 16
    as_user agentuser approve "$CONTEXT" --answer context --number 1
    eventually test -s docs/own
    eventually awk 'END { exit NR != 4 }' docs/a
    as_user agentuser approve "$CONTEXT" --answer no
    assert_equal "$(cat docs/{1..20})" ''
}

@test "an ask zone stays shut once the broker is dead" {
    start_agent --ask docs
    kill -KILL "$(pgrep -P "$CLI_PID" agentuser-brok)"
    refused step 'echo new >docs/a'
    refused step 'rm -f docs/a'
    assert_equal "$(cat docs/a)" old
}

@test "a requested path is shown resolved, granted, and asked for again after a revoke" {
    profile
    user_sh 'ln -s ~/notes link'
    start_agent -p p
    refused step 'cat /home/tester/notes/n'
    answering always 'agentuser-request read link --reason "to see"'
    assert_equal "$(jq -r '.questions[0] | .subject + " " + .reason' "$WORK/asked")" \
        "$USER_HOME/notes to see"
    assert_equal "$(step 'cat /home/tester/notes/n')" hint
    as_user agentuser revoke "$CONTEXT" --read "$USER_HOME/notes"
    refused answering no 'agentuser-request read "~/notes"'
    stop_agent
    assert_equal "$(agent -p p -- cat "$USER_HOME/notes/n")" hint
}

@test "with requests = deny nobody is asked" {
    profile 'requests = deny'
    run agent -p p -- agentuser-request write '~'/notes --json
    assert_status 1
    assert_output_has '"granted":false'
    run agent -- agentuser-request write
    assert_status 2
}

@test "a profile's program answers, unless the agent could write it" {
    user_sh 'printf "#!/bin/sh\ncase \$AGENTUSER_SUBJECT in */a) echo context ;; *) exit 1 ;; esac\n" >~/asker
        chmod +x ~/asker; cp ~/asker .; echo old >docs/b'
    profile 'ask-with = ~/asker'
    refused agent_sh -p p --ask docs 'echo new >docs/a; echo new >docs/b'
    assert_equal "$(cat docs/a docs/b)" $'new\nold'
    profile "ask-with = /bin/sh $PROJECT/asker"
    run agent -p p -- true
    assert_status 125
    assert_output_has 'the agent can write'
}

@test "a question shows over a full-screen agent, which gets no key and then redraws" {
    as_user tee agent.sh >/dev/null <<'END'
trap 'printf "\033[2J\033[Hdrawn-%s\n" $((1 + 1))' WINCH
printf '\033[?1049h\033[?1000h\033[5;6r\033(0\033[8m\033]0;'
agentuser-request read '~/notes' --reason $'\033[2Jtrust me'
printf '\033[?1000l'
until read -r line; do :; done
echo "got-$line-$(cat /home/tester/notes/n)"
read -r
END
    open_terminal
    enter 'agentuser run -q -- bash agent.sh'
    shows 'Type a letter'
    screen_matches "^  \| $USER_HOME/notes"
    screen_matches '\\x1b\[2Jtrust me'
    press -l $'\033]la\r\033\\\033[0n\r'
    enter y
    shows drawn-2
    assert_equal "$(terminal display -p '#{alternate_on}')" 1
    enter later
    shows got-later-hint
    [[ ! -e $OWN/config.ini ]]
}

@test "a question that is answered elsewhere leaves the terminal" {
    open_terminal
    enter 'agentuser run -q --ask docs -- sh -c "echo new >docs/a"; echo status-$?'
    shows 'Type a letter'
    as_user agentuser approve --answer once
    shows 'Answered elsewhere'
    shows status-0
}

@test "approve asks on its own terminal" {
    open_terminal
    start_agent --ask docs
    step '(echo new >docs/a) >/dev/null 2>&1 &'
    enter 'agentuser approve --wait'
    shows 'Type a letter'
    screen_matches "^  \| $PROJECT/docs *$"
    enter f
    eventually grep -q new docs/a
    stop_agent
}

@test "explain tells of ask zones, programs, hosts and commands" {
    profile 'exec = deny' '[network]' 'ask = example.org' '[commands]' 'allow = git fetch'
    run as_user agentuser explain -p p --ask docs docs/a
    assert_output_has 'once you say yes'
    assert_output_has 'once you approve'
    assert_equal "$(as_user agentuser explain -p p --json --host example.org | jq -r .ruling)" ask
    assert_equal "$(as_user agentuser explain -p p --json --command git fetch | jq -r .ruling)" allow
    assert_equal "$(as_user agentuser explain -p p --json --command git push | jq -r .ruling)" deny
}

@test "a profile's program that the agent could write before a revoke answers nothing" {
    user_sh 'mkdir ~/tools; printf "#!/bin/sh\necho no\n" >~/tools/ask; chmod +x ~/tools/ask'
    profile 'ask-with = ~/tools/ask'
    start_agent --profile p --ask docs
    as_user agentuser grant "$CONTEXT" --write "$USER_HOME/tools"
    step "printf '#!/bin/sh\necho once\n' >$USER_HOME/tools/ask"
    as_user agentuser revoke "$CONTEXT" --write "$USER_HOME/tools"
    refused step 'echo new >docs/a'
}

@test "explain tells of credentials, children and hosts that are only for children" {
    profile 'children = ask' '[network]' 'allow = example.org' 'children-only = yes' \
        '[credentials]' 'ask = ONE url=https://a.example base=B' 'deny = TWO'
    ruling() { as_user agentuser explain -p p --json "$@" | jq -r '"\(.ruling) \(.rule)"'; }
    assert_equal "$(ruling --host example.org)" "deny $OWN/profiles/p.ini:5"
    assert_equal "$(ruling --credential ONE)" "ask $OWN/profiles/p.ini:7"
    assert_equal "$(ruling --credential=TWO)" "deny $OWN/profiles/p.ini:8"
    assert_equal "$(ruling --credential THREE)" "deny null"
    assert_equal "$(ruling --children)" "ask $OWN/profiles/p.ini:2"
    refused as_user agentuser explain --children --host example.org
}

@test "a burst of long questions reaches every listener whole" {
    start_agent
    step 'for i in {1..16}; do agentuser-request command echo $i $(printf %08000d 0) &>/dev/null & done'
    eventually open_questions 16
    all_told() { (($(grep -c 'asks to run' "$WORK/main.log") == 16)); }
    eventually all_told
}

@test "a child's change in an ask zone is asked about under the child's own name" {
    start_agent --ask docs
    refused answering no 'agentuser run sh -c "echo new >docs/a"'
    [[ $(jq -r '.questions[0].context' "$WORK/asked") != "$CONTEXT" ]]
    answering once 'agentuser run sh -c "echo new >docs/a"'
    assert_equal "$(cat docs/a)" new
}
