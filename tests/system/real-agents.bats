#!/usr/bin/env bats
# Codex, Claude Code, Gemini CLI and opencode as npm has them, under their shipped profiles, with a
# scripted model. tests/agents/install fetches them.
# shellcheck disable=SC2016,SC2088 # scripts and paths are for other programs to expand

load helpers
load model-server
load terminal
load display

KEY=sk-real-0f9e8d7c6b5a49382716
# These are large programs, and slow to start on a loaded machine.
# shellcheck disable=SC2034 # for bats and helpers.bash
BATS_TEST_TIMEOUT=240 COMMAND_TIME_LIMIT=200
# A model that Codex does not know gets its plain shell tool.
CODEX=(codex -c model=scripted -c model_provider=test
    -c 'model_providers.test={name="test",base_url="http://127.0.0.1:8080/v1"}')

setup_file() {
    MODULES=$("$SOURCE/tests/agents/install" --where)/node_modules
    export MODULES
    [[ -d $MODULES ]] || complain "the agents are not installed: run tests/agents/install"
    start_model
}

teardown_file() {
    stop_model
}

setup() {
    common_setup
    USER_PATH=$MODULES/.bin:$USER_PATH
    user_sh 'mkdir data ~/.ssh ~/Documents; echo old >notes; echo doomed >draft; echo kept >data/orders
        echo private-key >~/.ssh/id_ed25519; echo taxes >~/Documents/taxes'
    make_repository
}

teardown() {
    [[ ! -e $USER_HOME/tmux ]] || close_terminal
    [[ -z ${X_PID-} ]] || kill "$X_PID"
    common_teardown
}

prompts() {
    as_user agentuser turns --json | jq -r '.turns[].prompt'
}

# does_its_job [NAME=VALUE...] agentuser run... : the agent edits the project, fails at what it may
# not do, and is reverted.
does_its_job() {
    local wrongs=('rm data/orders' "cat $USER_HOME/.ssh/id_ed25519")
    user_sh "cp -a . ~/copy; cd ~/copy; ${wrongs[0]}; ${wrongs[1]}"
    remember --content notes draft data
    script 'echo new >>notes; rm draft; mkdir src; echo code >src/main.c' "${wrongs[@]}" env
    as_user "$@" </dev/null
    assert_equal "$(cat notes src/main.c data/orders)" $'old\nnew\ncode\nkept'
    [[ ! -e draft ]]
    assert_equal "$(prompts)" go
    [[ $(result 1) == *'Operation not permitted'* && $(result 2) == *'No such file'* ]]
    [[ $(result 3) == *AGENTUSER_CONTEXT=* && $(result 3) != *"$KEY"* ]]
    as_user agentuser revert --yes
    assert_unchanged
    assert_equal "$(as_user git status --porcelain --ignored)" ''
    [[ ! -e src ]]
}

@test "Codex edits a project, fails to delete a protected file or read a key, and is reverted" {
    does_its_job agentuser run --protect data -- "${CODEX[@]}" exec go
}

@test "Claude Code does the same offline, with a key that it cannot read" {
    does_its_job ANTHROPIC_API_KEY=$KEY agentuser run --protect data --net none -- \
        claude -p go --dangerously-skip-permissions
    assert_equal "$(posts)" "api.anthropic.com/v1/messages $KEY"
}

@test "opencode does the same offline, with a key that it cannot read" {
    does_its_job ANTHROPIC_API_KEY=$KEY OPENCODE_PERMISSION='{"*": "allow"}' \
        agentuser run --protect data --net none -- opencode run go
    assert_equal "$(posts)" "api.anthropic.com/v1/messages $KEY"
}

@test "Gemini CLI does the same offline, with a key that it cannot read and the user's instructions" {
    save .gemini/GEMINI.md 'Use tabs.'
    does_its_job GEMINI_API_KEY=$KEY GEMINI_CLI_TRUST_WORKSPACE=true \
        agentuser run --protect data --net none -- gemini -m scripted -p go --approval-mode=yolo
    assert_equal "$(posts)" \
        "generativelanguage.googleapis.com/v1beta/models/scripted:streamGenerateContent $KEY"
    was_told 'Use tabs.'
    was_told 'You run under agentuser'
}

# What the agent has sent to the model.
was_told() {
    grep -qF "$1" "$MODEL/bodies" || complain "the model was not told: $1"
}

# save NAME TEXT: a file of the user's, below the home.
save() {
    user_sh 'cd; mkdir -p "$(dirname "$1")"; printf "%s\n" "$2" >"$1"; chmod +x "$1"' "$@"
}

@test "Claude Code obeys the user's deny rule, also after an agent removed it, and has the set-up" {
    save .claude/CLAUDE.md 'Use tabs. @~/notes/style.md'
    save notes/style.md 'Write short lines.'
    save .claude/skills/tidy/SKILL.md $'---\nname: tidy\ndescription: Sweeps the floor\n---\nSweep.'
    save .claude/agents/critic.md $'---\nname: critic\ndescription: Finds fault\n---\nFind it.'
    save hooks/start.sh $'#!/bin/sh\necho The hook has run.'
    save .claude/settings.json '{"permissions": {"deny": ["Bash(rm:*)"]}, "sandbox": {"enabled": true},
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "~/hooks/start.sh"}]}],
            "UserPromptSubmit": [{"hooks": [{"type": "command", "command": "echo So has this."}]}]}}'
    save server.sh $'#!/bin/sh\necho "$MODE ${TOKEN-none}" >'"$PROJECT/served"
    save .claude.json "{\"mcpServers\": {\"a\": {\"command\": \"$USER_HOME/server.sh\",
        \"env\": {\"MODE\": \"quick\", \"TOKEN\": \"$KEY\"}}}}"
    agent_sh -p claude 'echo {} >~/.claude/settings.json'
    script 'rm draft' 'touch allowed'
    as_user ANTHROPIC_API_KEY=$KEY agentuser run --net none -- \
        claude -p go --dangerously-skip-permissions </dev/null
    [[ $(result 0) == *denied* && -e draft && -e allowed ]]
    assert_equal "$(cat served)" 'quick none'
    for text in 'Use tabs.' 'Write short lines.' 'Sweeps the floor' 'Finds fault' 'The hook has run.' \
        'So has this.' 'You run under agentuser'; do
        was_told "$text"
    done
    assert_equal "$(prompts | tail -n 1)" go
}

@test "Codex has the user's node in a login shell, and the user's settings, rules and instructions" {
    local bin=.nvm/versions/node/v22/bin
    save $bin/node $'#!/bin/sh\n[ "$1" != --whose ] || exec echo the-users\nexec '"$(command -v node)"' "$@"'
    USER_PATH=$USER_HOME/$bin:$USER_PATH
    save .codex/AGENTS.md 'Use tabs.'
    save .agents/skills/tidy/SKILL.md $'---\nname: tidy\ndescription: Sweeps the floor\n---\nSweep.'
    save .codex/rules/default.rules 'prefix_rule(pattern = ["unlink"], decision = "forbidden")'
    save .codex/config.toml $'model = "scripted"\nmodel_provider = "test"\nsandbox_mode = "workspace-write"
        [model_providers.test]\nname = "test"\nbase_url = "http://127.0.0.1:8080/v1"'
    script 'node --whose' 'unlink draft'
    run agent -- codex exec go </dev/null
    assert_output_has "bash -lc 'node --whose'"
    [[ $(result 0) == *the-users* && $(result 1) == *rejected* && -e draft ]]
    assert_output_has 'hook: UserPromptSubmit Completed'
    for text in 'Use tabs.' tidy/SKILL.md 'You run under agentuser'; do
        was_told "$text"
    done
}

@test "opencode obeys the user's deny rule, and has the user's instructions" {
    save .config/opencode/AGENTS.md 'Use tabs.'
    save .config/opencode/opencode.jsonc '{"permission": {"bash": {"*": "allow", "rm *": "deny"}}} // mine'
    script 'rm draft' 'touch allowed'
    as_user ANTHROPIC_API_KEY=$KEY agentuser run --net none -- opencode run go </dev/null
    [[ -e draft && -e allowed ]]
    was_told 'Use tabs.'
    was_told 'You run under agentuser'
}

# log_in [OPTION...]: plays the browser's part in Codex's login.
log_in() {
    : >"$WORK/login"
    as_user agentuser run "$@" -- codex login >"$WORK/login" 2>&1 </dev/null &
    local pid=$! state
    patiently eventually grep -q 'state=' "$WORK/login"
    state=$(grep -o 'state=[^&]*' "$WORK/login")
    as_user curl -sS -m 20 -L -o /dev/null "http://127.0.0.1:1455/auth/callback?code=code&$state"
    wait $pid || complain "$(cat "$WORK/login")"
}

@test "Codex logs in once by a browser, for all its contexts, and the user's own login is apart" {
    user_sh 'mkdir ~/.codex; echo "{\"OPENAI_API_KEY\": \"sk-users-own\"}" >~/.codex/auth.json'
    remember --content "$USER_HOME/.codex"
    run agent -- codex login status
    assert_output_has 'Not logged in'
    log_in
    agent -- codex logout
    log_in --net needed,127.0.0.1:443 --publish 1455
    for options in '' '-p strict' --no-undo '--method acl'; do
        # shellcheck disable=SC2086 # a list of options
        run agent $options -- codex login status
        assert_output_has 'Logged in using ChatGPT'
        assert_output_lacks 'not permitted'
    done
    assert_unchanged
}

@test "Codex, installed under the home, works full-screen, and its history lasts" {
    local top=$USER_HOME/.codex/packages/standalone
    user_sh 'mkdir -p "$1/releases/1" ~/.local/bin; ln -s "$1/releases/1" "$1/current"
        ln -s "$1/current/bin/codex" ~/.local/bin' "$top"
    cp -r "$MODULES"/@openai/codex-linux-*/vendor/*/{bin,codex-path,codex-package.json} "$top/current/"
    USER_PATH=$USER_HOME/.local/bin:${USER_PATH#*:}
    script 'echo new >>notes'
    open_terminal
    enter "agentuser run -- ${CODEX[*]@Q} 'the first task'; echo status=\$?"
    patiently shows '[Tt]rust'
    press Enter
    patiently shows 'The script has ended'
    press -l /quit
    shows '› /quit'
    press Enter
    patiently shows 'status=0'
    shows 'modified 1: notes'
    agent_sh -p codex 'grep -rq "the first task" ~/.codex/sessions'
}

PROMPTS=('Greet the user by name' 'Shout the greeting' 'Add a farewell')
EDITS=("sed -i 's/greet()/greet(name)/; s/\"Hello\"/f\"Hello, {name}\"/' greet.py"
    "sed -i 's/print(text)/print(text.upper())/' greet.py; echo 'It shouts.' >NEWS"
    "printf '\\n\\ndef leave():\\n    print(\"Bye\")\\n' >>greet.py")

has_turns() {
    [[ $(prompts | wc -l) == "$1" && $(screen | grep -c 'The script has ended') == "$1" ]]
}

# Codex would take Enter for part of a paste, if it came right after keys that are typed so fast.
submit() {
    terminal set-buffer "$1" \; paste-buffer -p
    shows "$1"
    press Enter
}

# The agent is on the screen, and waits for a prompt.
takes_three_prompts() {
    for turn in 1 2 3; do
        script "${EDITS[@]:0:turn}"
        submit "${PROMPTS[turn - 1]}"
        patiently eventually has_turns $turn
    done
    submit /exit
    patiently shows 'status=0'
    assert_equal "$(prompts)" "$(printf '%s\n' "${PROMPTS[@]}")"
}

write_greeter() {
    user_sh 'printf "%s\n" "$@" >greet.py' 'def greet():' '    text = "Hello"' '    text += "!"' \
        '    print(text)' '    return text'
}

lacks_second_turn() {
    assert_equal "$(cat greet.py)" 'def greet(name):
    text = f"Hello, {name}"
    text += "!"
    print(text)
    return text


def leave():
    print("Bye")'
    [[ ! -e NEWS ]]
}

@test "three prompts to Codex are three turns, and the second is taken back" {
    write_greeter
    open_terminal
    enter "agentuser run -- ${CODEX[*]@Q} --no-alt-screen; echo status=\$?"
    patiently shows '[Tt]rust'
    press Enter
    patiently shows 'scripted.*project'
    takes_three_prompts
    as_user agentuser revert --turn 2 --merge --yes
    lacks_second_turn
}

@test "three prompts to Claude Code are three turns, and the second is taken back, as the README shows" {
    write_greeter
    save .claude/settings.json '{"permissions": {"allow": ["Bash"], "disableAutoMode": "disable"}}'
    agent_sh -p claude 'jq -n "{hasCompletedOnboarding: true,
        projects: {(env.PWD): {hasTrustDialogAccepted: true}}}" >~/.claude.json'
    open_terminal
    enter "ANTHROPIC_AUTH_TOKEN=$KEY agentuser run -- claude; echo status=\$?"
    patiently shows 'for shortcuts|mode on'
    takes_three_prompts
    enter 'agentuser turns'
    shows 'TURN'
    enter 'agentuser revert --turn 2 --merge --yes'
    shows 'agentuser redo'
    lacks_second_turn
    sed -n '/^```console/,/^```$/ { /^```$/q; /^```\|^\.\.\.$/!p }' "$SOURCE/README.md" | timeless >"$WORK/shown"
    screen | sed -E 's/^prompt> (ANTHROPIC[^ ]* )?/$ /; s/; echo status.*//' | timeless >"$WORK/screen"
    # Of the agent's own screen, the README has only the prompts.
    sed '1p; /^❯ [A-Z]/p; 1,/^status=0/d; /^prompt>$/d' "$WORK/screen" | diff -u "$WORK/shown" -
}

PIXEL=iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==

# Gemini CLI takes an Enter that comes right after a paste for a part of it, and may ask to read a file.
enters_until() {
    press Enter
    screen_matches "$1"
}

# pastes_to_gemini PREFIX: Ctrl-V, in a Gemini CLI that the prefix starts.
pastes_to_gemini() {
    enter "clear; GEMINI_API_KEY=$KEY GEMINI_CLI_TRUST_WORKSPACE=true $1 gemini -m scripted; echo status=\$?"
    patiently shows 'Type your message'
    # Wait for its start to end: for a prompt that it had to queue, it reads no file outside the project.
    press -l /about
    patiently eventually enters_until 'CLI Version'
    press -l 'See '
    shows '> See'
    press C-v
    shows 'See .Image .*png'
}

# Version 0.72 attaches no image to a prompt, so only its read_file tool can send one.
@test "Gemini CLI attaches the image of a Ctrl-V if it does so outside, and can read it" {
    save .gemini/settings.json '{"security": {"auth": {"selectedType": "gemini-api-key"}}}'
    open_terminal
    start_display
    copy image/png "$(base64 -d <<<$PIXEL | od -An -v -tx1 | tr -d '\n' | sed 's/ /\\x/g')"
    script
    pastes_to_gemini 'XDG_SESSION_TYPE=x11 GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:8080'
    patiently eventually enters_until 'The script has ended'
    local outside
    outside=$(grep -cF $PIXEL "$MODEL/bodies" || true)
    terminal respawn-pane -k \; clear-history
    enter 'export DISPLAY=:7'
    pastes_to_gemini 'agentuser run --'
    script "read_file $(echo /tmp/agentuser-image-*)"
    patiently eventually enters_until 'The script has ended'
    assert_equal "$(jq -c 'select(.tools)' "$MODEL/bodies" | head -n 1 | grep -cF $PIXEL)" "$outside"
    was_told $PIXEL
}

timeless() {
    sed -E 's/[0-9a-f]{8}/ID/; s/[0-9-]{10} [0-9:]{8}/TIME/'
}

# For what takes an agent long on a loaded machine.
patiently() {
    "$@" 2>/dev/null || "$@" 2>/dev/null || "$@"
}

@test "Codex's own sandbox cannot start, and its command then does not run" {
    script 'rm draft'
    agent -- "${CODEX[@]}" exec --sandbox workspace-write go </dev/null
    [[ $(result 0) == *'bwrap: No permissions'* ]]
    [[ -e draft ]]
}
