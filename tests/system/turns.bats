#!/usr/bin/env bats
# Turns: what marks one, how they are listed, and --turn.
# variants: auto acl basic
# shellcheck disable=SC2016 # scripts are for the agent's shell to expand

load helpers
load terminal

teardown() {
    [[ ! -e $USER_HOME/tmux ]] || close_terminal
    common_teardown
}

PROMPT='prompt() { jq -n --arg p "$1" "{prompt: \$p}" | agentuser turns --mark; };'

# One "NUMBER PROMPT FILES ADDED REMOVED" for each, with commas between them.
turns() {
    as_user agentuser turns --json |
        jq -r '[.turns[] | "\(.number) \(.prompt) \(.files) \(.added) \(.removed)"] | join(", ")'
}

changed_lines() {
    as_user agentuser diff "$@" | grep -E '^[-+#][^-+]' | xargs
}

@test "each turn shows its own before and after, whatever came later" {
    user_sh 'seq 9 >f; echo old >gone'
    agent_sh "$PROMPT"'prompt one; sed -i 1s/.*/a/ f
        prompt "only a question"; touch brief; rm brief
        prompt two; sed -i 1s/.*/b/ f; echo x >new; rm gone
        prompt three; echo c >>f; mv new moved'
    assert_equal "$(turns)" '1 one 1 1 1, 2 two 3 2 2, 3 three 2 1 0'
    user_sh 'echo mine >f'
    for _ in before after; do
        assert_equal "$(changed_lines --turn 1)" '-1 +a'
        assert_equal "$(changed_lines --turn 2)" '-a +b -old +x'
        assert_equal "$(changed_lines --turn 2..3)" '-a +b +c -old +x'
        assert_equal "$(created_files --turn 2)" "$PROJECT/new"
        as_user agentuser revert --force --yes
    done
    assert_equal "$(turns)" '1 one 1 1 1, 2 two 3 2 2, 3 three 2 1 0'
}

@test "checkpoints and resumes part turns, and a prompt takes no checkpoint's number" {
    agent_sh --name work "$PROMPT"'prompt first; echo >a; agentuser checkpoint --name half; echo >b
        prompt second; echo >c'
    agent_sh --context work 'echo >d'
    assert_equal "$(turns)" '1 first 1 1 0, 2 first 1 1 0, 3 second 1 1 0, 4 null 1 1 0'
    run as_user agentuser turns
    assert_output_has 'first (after checkpoint half)'
    assert_equal "$(as_user agentuser checkpoint --list --json | jq -c '[.checkpoints[].name]')" '["half"]'
    as_user agentuser revert --to 1 --yes
    assert_equal "$(ls)" a
}

@test "turns keep their numbers while the context is live, with a file open across them" {
    start_agent
    step "$PROMPT"' mkfifo ~/go ~/done; prompt one
        (exec 4>>log; while :; do read -r word <~/go; echo $word >&4; : >~/done; done) &>/dev/null &'
    step "$PROMPT"'echo first >~/go; cat ~/done; prompt idle; prompt two'
    assert_equal "$(turns)" '1 one 1 1 0'
    step 'echo second >~/go; cat ~/done'
    assert_equal "$(turns)" '1 one 1 1 0, 2 two 1 1 0'
    assert_equal "$(changed_lines --turn 1), $(changed_lines --turn 2)" '+first, +second'
    assert_equal "$(step 'agentuser turns --json' | jq -c '[.turns[].prompt]')" '["one","two"]'
    assert_equal "$(step 'agentuser diff --turn 1' | tail -n 1)" +first
}

@test "git status makes no turn, and a commit does" {
    user_sh 'echo a >a'
    make_repository
    user_sh 'touch -d yesterday a'
    agent_sh "$PROMPT"'git status; prompt commit; git commit -q --allow-empty -m Empty'
    assert_equal "$(turns)" '1 commit 0 0 0'
}

@test "a turn's size leaves out what was ignored before the run" {
    user_sh 'echo built >.gitignore'
    make_repository
    agent_sh "$PROMPT"'prompt one; mkdir built; seq 9 >built/a; echo b >>.gitignore
        prompt two; seq 3 >b; seq 9 >built/brief; prompt three; rm built/brief'
    assert_equal "$(turns)" '1 one 1 1 0, 2 two 1 3 0, 3 three 0 0 0'
    assert_equal "$(as_user agentuser turns --json | jq -c '[.turns[].ignored]')" '[2,1,1]'
}

@test "a hook's mark is silent and succeeds on any input, and its label is short and stays text" {
    run agent -q -- sh -c "$PROMPT"'set -e
        prompt "$(printf "  red\033[31m\n\nline")"; echo >a
        prompt "$(yes word | head -n 9000)"; echo >b
        echo "{broken" | agentuser turns --mark; echo >c
        printf "plain \377" | agentuser turns --mark; echo >d
        agentuser turns --mark <&-; echo >e'
    assert_status 0
    assert_equal "$(grep -v 'level\|Landlock' <<<"$output")" ''
    assert_equal "$(as_user agentuser turns | sed '1d; s/.*1 file +1\( -0\)\?  *//')" 'red\x1b[31m line
word word word word word word word word word word word word...
-
plain ?
-'
}

@test "the list says which turns are reverted or kept, and points past an empty context" {
    sizes() { as_user agentuser turns | sed 1d | cut -c 28-43 | xargs; }
    user_sh 'seq 9 >f'
    agent_sh --name job "$PROMPT"'sed -i 1s/.*/a/ f; prompt two; sed -i 5s/.*/b/ f; echo >g
        prompt three; sed -i 9s/.*/c/ f'
    as_user agentuser revert --yes --turn 2 -- g
    [[ $(sizes) != *reverted* ]]
    as_user agentuser revert --yes --turn 2 --merge
    assert_equal "$(sizes)" '1 file +1 -1 reverted 1 file +1 -1'
    as_user agentuser redo --yes
    [[ $(sizes) != *reverted* ]]
    as_user agentuser revert --yes
    assert_equal "$(sizes)" 'reverted reverted reverted'
    as_user agentuser redo --yes
    agent_sh true
    run as_user agentuser turns
    assert_output_has '(agentuser turns job)'
    as_user agentuser keep job
    assert_equal "$(as_user agentuser turns job --json | jq -c '[.turns[].kept]')" '[true,true,true]'
}

@test "a wrong --turn is refused" {
    agent_sh 'touch a'
    for words in 0 x 2..1 1.. -1 '1 --since 1'; do
        # shellcheck disable=SC2086 # a list of words
        run as_user agentuser files --turn $words
        assert_status 2
    done
    run as_user agentuser revert --turn 1..2 --yes
    assert_status 1
    assert_output_has 'there is no turn 2'
    [[ -e a ]]
}

# converse SCRIPT LINE...: types each line once the script has asked for it with `ask`.
converse() {
    local line asked=0
    user_sh 'printf "%s\n" "$1" >~/talk' "$PROMPT"' ask() { echo "ask $((n += 1))"; read -r line; };'"$1"
    open_terminal
    enter 'agentuser run -- sh -c "$(cat ~/talk)"; echo status=$?'
    for line in "${@:2}"; do
        shows "^ask $((asked += 1))"
        enter "$line"
    done
    shows status=0
}

@test "an entered line begins a turn, and what may be a secret is not written down" {
    converse 'ask; echo >a; ask; echo >b; ask; echo >c
        stty -echo; ask; stty echo; echo >d
        stty -echo -icanon; ask; stty echo icanon; echo >e' \
        $'mend the bugg\x7f' sesame 'log in with hunter2 now' 'open sesame' 'sesame again'
    assert_equal "$(turns)" '1 mend the bug 1 1 0, 2 null 1 1 0, 3 log in with 2 2 0, 4 null 1 1 0'
    run grep -rE 'sesame|hunter' "$USER_HOME/.local/state/agentuser"
    assert_status 1
}

@test "where a hook marks the prompts, an entered line marks nothing" {
    converse 'ask; prompt hooked; echo >a; ask; echo >b' 'the first task' 'yes you may'
    assert_equal "$(turns)" '1 hooked 2 2 0'
}
