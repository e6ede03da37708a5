#!/usr/bin/env bats
# The shipped profiles, with small scripts in the agents' places. real-agents.bats has the real ones.
# shellcheck disable=SC2016,SC2088 # scripts and paths are for other programs to expand

load helpers
load model-server

KEY=sk-real-0f9e8d7c6b5a49382716
LASTING=$USER_HOME/.local/state/agentuser/homes
AGENTS=(claude codex gemini opencode aider goose)
# For an agent's script: ask KEY URL
ASK='ask() { curl -sS -m 20 -d "{\"input\": [], \"messages\": []}" -H "x-api-key: $1" -o /dev/null "$2"; }; '

setup_file() {
    start_model
}

teardown_file() {
    stop_model
}

setup() {
    common_setup
    script
}

# put NAME LINE...: an executable file of the user's, below the home.
put() {
    user_sh 'cd; mkdir -p "$(dirname "$1")"; printf "%s\n" "${@:2}" >"$1"; chmod 700 "$1"' "$@"
}

# link TARGET NAME, both below the home.
link() {
    user_sh 'cd; mkdir -p "$(dirname "$2")"; ln -s ~/"$1" "$2"' "$@"
}

profile() {
    put ".config/agentuser/profiles/$1.ini" "${@:2}"
}

plan() {
    as_user agentuser run --dry-run --json "${@:2}" | jq -r "$1"
}

# runs_apart DIRECTORY COMMAND LOGIN: with that directory on PATH, the command prints "works", and
# the user's login, which lies near it, stays unreadable.
runs_apart() {
    local USER_PATH=$USER_HOME/$1:$USER_PATH
    put "$3" users-own
    assert_equal "$(as_user "$2") $(as_user cat "$USER_HOME/$3")" "works users-own"
    assert_equal "$(agent -- "$2")" works
    refused agent -p "$2" -- cat "$USER_HOME/$3"
}

# with PROFILE NAME=VALUE... SCRIPT
with() {
    as_user "${@:2:$#-2}" agentuser run -p "$1" "${OPTIONS[@]}" -- bash -ec "$ASK${!#}"
}

@test "each agent's command chooses a profile that hides documents and has a home of its own" {
    user_sh 'mkdir ~/Documents'
    as_user agentuser profile check
    for name in "${AGENTS[@]}"; do
        assert_equal "$(plan '.profile, .home' "$name")" "$name"$'\n'"$LASTING/$name"
        assert_equal "$(as_user agentuser explain --json -p "$name" ~tester/Documents | jq -r .zone)" hide
    done
    assert_equal "$(plan .profile node) $(plan .profile go)" "default default"
}

@test "an agent from npm under nvm runs with that Node.js" {
    local top=.nvm/versions/node/v22
    put $top/bin/node '#!/bin/sh' "exec $(command -v node) \"\$@\" works"
    put $top/lib/node_modules/@google/gemini-cli/bundle/gemini.js '#!/usr/bin/env node' 'require("dep")'
    put $top/lib/node_modules/@google/gemini-cli/node_modules/dep.js 'console.log(process.argv[2])'
    link $top/lib/node_modules/@google/gemini-cli/bundle/gemini.js $top/bin/gemini
    runs_apart $top/bin gemini $top/etc/npmrc
}

@test "Claude Code runs from its own installer's place, on PATH or by its path" {
    put .local/share/claude/versions/2.1.0 '#!/bin/sh' 'echo works'
    link .local/share/claude/versions/2.1.0 .local/bin/claude
    runs_apart .local/bin claude .local/share/opencode/auth.json
    assert_equal "$(agent -- "$USER_HOME/.local/bin/claude")" works
}

@test "Codex runs from its own installer's place, with its helpers and without its login" {
    local top=.codex/packages/standalone
    put $top/releases/1/bin/codex '#!/bin/sh' 'exec "$(dirname "$(readlink -f "$0")")/../codex-path/rg"'
    put $top/releases/1/codex-path/rg '#!/bin/sh' 'echo works'
    link $top/releases/1 $top/current
    link $top/current/bin/codex .local/bin/codex
    runs_apart .local/bin codex .codex/auth.json
    runs_apart .local/bin codex .codex/history.jsonl
}

@test "opencode and goose run from their own installers' places" {
    put .opencode/bin/opencode '#!/bin/sh' 'echo works'
    put .local/bin/goose '#!/bin/sh' 'echo works'
    runs_apart .opencode/bin opencode .opencode/opencode.json
    runs_apart .local/bin goose .local/share/goose/sessions/sessions.db
}

# make_aider PYTHON DIRECTORY: a virtual environment below the home, as pipx and uv make it.
make_aider() {
    user_sh 'cd; "$1" -m venv --without-pip "$2"
        echo "print(\"works\")" >"$(echo "$2"/lib/*/site-packages)/aider.py"' "$@"
    put "$2/bin/aider" "#!$USER_HOME/$2/bin/python" 'import aider'
    link "$2/bin/aider" .local/bin/aider
}

@test "aider runs from pipx's environment" {
    make_aider /usr/bin/python3 .local/share/pipx/venvs/aider-chat
    runs_apart .local/bin aider .aider/oauth-keys.env
}

@test "aider runs from uv's environment, with a Python under the home" {
    local top=.local/share/uv/python version
    version=$(basename "$(readlink -f /usr/bin/python3)")
    user_sh 'cd; mkdir -p "$1"/{bin,lib}; cp "/usr/bin/$2" "$1/bin"; cp -rs "/usr/lib/$2" "$1/lib"' \
        $top/cpython-3.0.1 "$version"
    link $top/cpython-3.0.1 $top/cpython-3.0
    make_aider "$USER_HOME/$top/cpython-3.0/bin/$version" .local/share/uv/tools/aider-chat
    runs_apart .local/bin aider .local/share/uv/credentials/credentials.toml
}

@test "settings and package caches last in the profile's home, which no other agent sees" {
    put .codex/config.toml 'users = "own"'
    remember --content "$USER_HOME/.codex"
    user_sh 'mkdir ~/dep; cd ~/dep; echo "{\"name\": \"dep\", \"version\": \"1.0.0\"}" >package.json
        tar -C ~ -czf ~/project/dep.tgz dep'
    agent_sh -p codex,node 'sed -i "1i model = 1" ~/.codex/config.toml; npm cache add ./dep.tgz'
    as_user agentuser revert --yes
    run agent_sh -p codex 'cat ~/.codex/config.toml; npm cache ls'
    assert_output_has $'model = 1\nusers = "own"\nsandbox_mode = "danger-full-access"\n'
    assert_output_has dep.tgz
    refused agent -p claude -- ls "$LASTING/codex/.codex"
    assert_unchanged
}

# has_set_up PROFILE [NAME=VALUE...]: each line of input is a file of the user's, its copy's place if
# that is another, and its text. The agent must find KEPT in each copy and TOP nowhere, also after it
# has emptied them all.
has_set_up() {
    local file copy text files=() copies=()
    while read -r file copy text; do
        put "$file" "$(printf %b "$text")"
        files+=("$USER_HOME/$file")
        [[ $copy == none ]] || copies+=("${copy/#=/$file}")
    done
    remember --content "${files[@]}"
    for _ in 1 2; do
        run with "$@" "cd; grep -L KEPT ${copies[*]}; ! grep -rIs TOP --exclude-dir=project . &&
            grep -rqs 'You run under agentuser' . && truncate -s 0 ${copies[*]} && echo whole"
        assert_equal "$(grep -v '^agentuser: ' <<<"$output")" whole
    done
    assert_unchanged
}

@test "Claude Code has the user's set-up from where that was moved, and keeps its own state" {
    with claude 'echo "{\"oauthAccount\": \"own\"}" >~/.claude.json'
    put moved/plugins/installed_plugins.json "{\"plugins\": {\"a\": [{\"installPath\": \"$USER_HOME/moved/plugins/cache/a\"}]}}"
    put moved/.claude.json '{"oauthAccount": "TOP", "mcpServers": {"1password": {"command": "op"}}}'
    assert_equal "$(with claude CLAUDE_CONFIG_DIR="$USER_HOME"/moved \
        'cd; jq -c . .claude.json; jq -r .plugins.a[0].installPath .claude/plugins/installed_plugins.json')" \
        '{"oauthAccount":"own","mcpServers":{"1password":{"command":"op"}}}'$'\n'"$USER_HOME"/.claude/plugins/cache/a
    has_set_up claude CLAUDE_CONFIG_DIR="$USER_HOME"/moved <<'FILES'
moved/CLAUDE.md .claude/CLAUDE.md KEPT @more.md
moved/more.md .claude/more.md KEPT
moved/skills/a/SKILL.md .claude/skills/a/SKILL.md KEPT
moved/commands/a.md .claude/commands/a.md KEPT
moved/agents/a.md .claude/agents/a.md KEPT
moved/plugins/cache/a/.mcp.json .claude/plugins/cache/a/.mcp.json {"KEPT": {"env": {"TOKEN": "TOP"}}}
moved/settings.json .claude/settings.json {"permissions": {"deny": ["Bash(KEPT --token x)"], "allow": ["Bash(PGPASSWORD=TOP psql)"]}, "env": {"A": "TOP"}, "apiKeyHelper": "echo TOP", "statusLine": {"command": "~/.line.sh"}}
.line.sh = KEPT; export SLACK_TOKEN='TOP@s!t'
moved/.claude.json .claude.json {"primaryApiKey": "TOP", "projects": {"/TOP": {"mcpServers": {}}, "/auth": {"mcpServers": {"a": {"url": "https://KEPT", "headers": {"A": "TOP"}}}}}}
moved/.credentials.json none TOP
moved/history.jsonl none TOP
FILES
}

@test "Codex has the user's set-up, with its sandbox off" {
    has_set_up codex CODEX_HOME="$USER_HOME"/moved <<'FILES'
moved/AGENTS.md none TOP
moved/AGENTS.override.md .codex/AGENTS.md KEPT
moved/config.toml .codex/config.toml [model_providers.a]\nenv_key = "KEPT"\nexperimental_bearer_token = "TOP"\n[mcp_servers.a]\nenv = {A = "TOP"}
moved/fast.config.toml .codex/fast.config.toml model = "KEPT"\nsandbox_mode = "TOP"
moved/rules/default.rules .codex/rules/default.rules KEPT
.agents/skills/a/SKILL.md = KEPT
moved/auth.json none TOP
FILES
    put moved/config.toml 'sandbox_mode = "read-only"' '[tui]' 'animations = false'
    rm "$USER_HOME"/moved/fast.config.toml
    run with codex CODEX_HOME="$USER_HOME"/moved 'cat ~/.codex/*.toml'
    assert_output_has 'sandbox_mode (the profile sets its own)'
    assert_output_has $'\nsandbox_mode = "danger-full-access"\n\n[tui]\nanimations = false'
    [[ ! -e $LASTING/codex/.codex/fast.config.toml ]]
}

@test "Gemini, opencode, aider and goose have the user's set-up" {
    has_set_up gemini GEMINI_API_KEY=$KEY <<'FILES'
.gemini/GEMINI.md = KEPT
.gemini/commands/a.toml = prompt = "KEPT"
.gemini/policies/a.toml = KEPT
.gemini/settings.json = {"tools": {"exclude": ["KEPT"]}, /* TOP */ "mcpServers": {"a": {"env": {"A": "TOP"}}}}
.gemini/extensions/a/.env none A=TOP
.gemini/oauth_creds.json none TOP
FILES
    assert_equal "$(with gemini GEMINI_API_KEY=$KEY 'jq -r .security.auth.selectedType ~/.gemini/settings.json')" \
        gemini-api-key
    has_set_up opencode XDG_CONFIG_HOME="$USER_HOME"/moved <<'FILES'
.claude/CLAUDE.md .config/opencode/AGENTS.md KEPT
moved/opencode/agent/a.md .config/opencode/agent/a.md KEPT
moved/opencode/opencode.jsonc .config/opencode/opencode.jsonc {"permission": {"read": {"*.key": "KEPT"}}, "provider": {"a": {"options": {"apiKey": "TOP"}}}, "agent": {"a": {"prompt": "{file:./a.txt}"}}}
moved/opencode/a.txt .config/opencode/a.txt KEPT
moved/opencode/accounts.json none TOP
FILES
    has_set_up aider <<'FILES'
.aider.conf.yml = model: KEPT\nread: ~/.conventions.md\nopenai-api-key: TOP\nset-env: [A=TOP]
.conventions.md = KEPT
.aider.model.settings.yml = - name: KEPT\n  extra_params: {api_key: TOP}
FILES
    assert_equal "$(with aider 'grep -A2 ^read ~/.aider.conf.yml')" \
        $'read:\n  - ~/.conventions.md\n  - ~/.aider/agentuser.md'
    has_set_up goose <<'FILES'
.config/goose/.goosehints = KEPT
.config/goose/permission.yaml = user: {never_allow: [KEPT]}
.config/goose/config.yaml = extensions: {a: {cmd: KEPT, envs: {A: TOP}}}\nOPENAI_API_KEY: TOP
.config/goose/secrets.yaml none A: TOP
FILES
}

@test "a seed is written once, and one with a condition only when that holds" {
    local show='jq -r .security.auth.selectedType ~/.gemini/settings.json'
    assert_equal "$(with gemini "$show")" null
    assert_equal "$(with gemini GEMINI_API_KEY=$KEY "$show")" gemini-api-key
    with gemini 'sed -i s/gemini-api-key/mine/ ~/.gemini/settings.json'
    assert_equal "$(with gemini GEMINI_API_KEY=$KEY "$show")" mine
    profile p '[profile]' 'seed = a/b: one' 'seed = a/b:two: 2'
    assert_equal "$(agent_sh -p p 'cat ~/a/b')" $'one\ntwo: 2'
    for value in ../x:y /x:y '~/x:y' x :y; do
        profile p '[profile]' "seed = $value"
        refused as_user agentuser profile check p
    done
}

@test "a later context can chmod what an earlier one left in its home, also with no warden" {
    agent_sh -p codex 'mkdir ~/state'
    agent_sh -p codex --no-undo 'chmod 700 ~/state; touch ~/state/file'
    assert_equal "$(stat -c '%U %a' "$LASTING/codex/state")" "tester 700"
    refused agent_sh -p codex --no-undo 'chmod u+s ~/state/file'
}

@test "a fragment goes on top of the command's profile, and keeps its login" {
    put .local/bin/codex '#!/bin/sh' 'eval "$1"'
    put project/notes old
    USER_PATH=$USER_HOME/.local/bin:$USER_PATH
    agent -- codex 'echo token >~/login; echo new >>notes'
    assert_equal "$(agent -p review --name reviewer -- codex 'cat ~/login notes')" $'token\nold\nnew'
    refused agent -p review -- codex 'touch other'
    refused agent --context reviewer -- codex 'touch other'
    agent --context reviewer -- codex 'test -e ~/login'
    put .config/agentuser/config.ini '[directory ~/project]' 'profile = review, node'
    assert_equal "$(plan .profile codex)" 'codex,review, node'
    assert_equal "$(plan .profile -p codex,review codex) $(plan .profile -p default codex)" \
        'codex,review default'
}

@test "a profile shares the home of the one that it extends, unless it asks for its own" {
    profile shared '[profile]' 'extends = codex, strict'
    profile apart '[profile]' 'extends = codex' 'home = lasting'
    assert_equal "$(plan .home -p shared) $(plan .home -p apart)" "$LASTING/codex $LASTING/apart"
    profile default '[profile]' 'home = lasting'
    assert_equal "$(plan .home -p review)" "$LASTING/review"
}

@test "strict protects the project, and reaches only the hosts that the other profiles need" {
    put project/notes old
    as_user curl -sS https://gateway.test/ https://api.openai.com/
    profile mine '[profile]' 'extends = codex, strict' '[network]' 'allow = 127.0.0.1:443'
    agent_sh -p mine 'touch new; curl -sS https://api.openai.com/'
    refused agent_sh -p mine 'rm notes'
    refused agent_sh -p mine 'curl -sS https://gateway.test/'
    refused agent_sh -p mine --net none 'curl -sS https://api.openai.com/'
    refused agent_sh -p strict 'curl -sS https://api.openai.com/'
    agent_sh -p codex --net needed,127.0.0.1:443 'curl -sS https://api.openai.com/'
}

@test "each profile's key reaches its maker's host, and the agent has only a placeholder" {
    local name key base path host
    while read -r name key base path host; do
        script
        run with "$name" "$key=$KEY" "env; ask \$$key \$$base$path" </dev/null
        assert_status 0
        assert_output_lacks $KEY
        assert_equal "$(posts)" "$host $KEY"
    done <<'CASES'
claude ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL /v1/messages api.anthropic.com/v1/messages
gemini GEMINI_API_KEY GOOGLE_GEMINI_BASE_URL /v1beta/models generativelanguage.googleapis.com/v1beta/models
opencode OPENAI_API_KEY OPENAI_BASE_URL /responses api.openai.com/v1/responses
aider OPENAI_API_KEY OPENAI_API_BASE /responses api.openai.com/v1/responses
goose ANTHROPIC_API_KEY ANTHROPIC_HOST /v1/messages api.anthropic.com/v1/messages
CASES
}

@test "a key for the user's own URL goes there, and never to the maker" {
    local use='env; ask $ANTHROPIC_API_KEY $ANTHROPIC_BASE_URL/v1/messages'
    run with claude ANTHROPIC_API_KEY=$KEY ANTHROPIC_BASE_URL=https://gateway.test/team/ "$use"
    assert_output_lacks $KEY
    assert_equal "$(posts)" "gateway.test/team/v1/messages $KEY"
    script
    run with claude ANTHROPIC_API_KEY=$KEY ANTHROPIC_BASE_URL=http://127.0.0.1:8080 "$use"
    assert_output_has 'the agent can read ANTHROPIC_API_KEY, since ANTHROPIC_BASE_URL is not'
    assert_equal "$(posts)" "127.0.0.1:8080/v1/messages $KEY"
    run with aider OPENAI_API_KEY=$KEY OPENAI_BASE_URL=https://gateway.test/v1 \
        'echo "${OPENAI_API_BASE-unset} $OPENAI_BASE_URL $OPENAI_API_KEY"'
    assert_output_has "unset https://gateway.test/v1 $KEY"
}

@test "Claude's subscription token gets a placeholder, and Codex's key, which cannot, is told of" {
    local show='echo "<$CODEX_API_KEY>"'
    run with claude CLAUDE_CODE_OAUTH_TOKEN=$KEY 'echo "$CLAUDE_CODE_OAUTH_TOKEN $ANTHROPIC_BASE_URL"'
    assert_output_has '-is-only-a-placeholder http://127.0.0.1:'
    run with codex CODEX_API_KEY=$KEY "$show"
    assert_output_has "<$KEY>"
    assert_output_has 'the agent can read CODEX_API_KEY, since'
    run with codex "$show"
    assert_output_lacks 'can read'
    profile default '[credentials]' 'allow = CODEX_API_KEY url=https://api.openai.com/v1 base=OPENAI_BASE_URL'
    run with codex CODEX_API_KEY=$KEY "$show"
    assert_output_has '-is-only-a-placeholder>'
    assert_output_lacks 'can read'
}

@test "a preset gives way to a login, to the user's own line, and to --env" {
    local show='echo "<${ANTHROPIC_API_KEY-none} ${ANTHROPIC_BASE_URL-none}>"'
    run with claude "$show"
    assert_output_has '<none none>'
    OPTIONS=(--env ANTHROPIC_API_KEY)
    run with claude ANTHROPIC_API_KEY=$KEY "$show"
    assert_output_has "<$KEY none>"
    assert_output_has 'the agent can read ANTHROPIC_API_KEY'
    OPTIONS=()
    profile default '[credentials]' 'deny = ANTHROPIC_API_KEY'
    run with claude ANTHROPIC_API_KEY=$KEY "$show"
    assert_output_has '<none none>'
    profile default ''
    with claude 'echo "{\"mcpOAuth\": {}}" >~/.claude/.credentials.json'
    run with claude ANTHROPIC_API_KEY=$KEY "$show"
    assert_output_has '-is-only-a-placeholder http://127.0.0.1:'
    with claude 'echo "{\"claudeAiOauth\": {}}" >~/.claude/.credentials.json'
    run with claude ANTHROPIC_API_KEY=$KEY "$show"
    assert_output_has '<none none>'
}



@test "a child and its child have the set-up, and no login" {
    user_sh 'cd; mkdir -p .claude/skills/a; echo skill >.claude/skills/a/SKILL.md
        echo "echo hook" >hook.sh; chmod +x hook.sh; echo registry=https://npm.test/ >.npmrc
        echo "{\"hooks\": [\"~/hook.sh\"]}" >.claude/settings.json; echo "{}" >.claude.json'
    run agent_sh -p claude 'echo TOP >~/.claude/.credentials.json; echo "{\"primaryApiKey\": \"TOP\"}" >~/.claude.json
        agentuser run -- agentuser run -- sh -ec "cd; cat .npmrc .claude/skills/a/*; ./hook.sh
            grep -q agentuser .claude/CLAUDE.md; ! grep -s TOP .claude.json .claude/.cred*"
        agentuser run --no-files -- sh -c "test ! -e ~/.claude"'
    assert_status 0
    assert_equal "$output" $'registry=https://npm.test/\nskill\nhook'
}

@test "a program that reads /etc/passwd itself finds the user's shell" {
    assert_equal "$(agent_sh 'grep "^$USER:" /etc/passwd | cut -d : -f 7')" /bin/bash
}
