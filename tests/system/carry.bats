#!/usr/bin/env bats
# The profile keys carry and add.
# variants: auto basic
# shellcheck disable=SC2016,SC2088 # scripts and paths are for other programs to expand

load helpers

# save NAME: the user's file below the home, from standard input.
save() {
    user_sh 'cd; mkdir -p "$(dirname "$1")"; cat >"$1"' "$1"
}

# lines LINE...: the profile p.
lines() {
    printf '%s\n' '[profile]' "$@" | save .config/agentuser/profiles/p.ini
}

inside() {
    agent_sh -p p "cd; $1"
}

# What a run says of carrying.
said() {
    as_user agentuser run -p p -- true 2>&1 | grep -E 'left out|is kept' || true
}

@test "INI files keep their settings, and lose passwords, comments and unset variables" {
    lines 'carry = ~/.npmrc' 'carry = ${XDG_CONFIG_HOME:-~/.config}/pip/pip.conf drop=*.client-cert'
    printf '\xef\xbb\xbf%s\r\n' 'registry=https://me:TOP@npm.test/' | save .npmrc
    printf '%s\n' '  //npm.test/:_authToken = TOP' '# _auth=TOP' '@a:registry=https://npm.test/@a/ ; TOP' \
        '//b.test/:_password=${UNSET}' 'always-auth=true' 'omit[]=dev' 'omit[]=peer' >>"$USER_HOME"/.npmrc
    printf '%s\n' '[global]' 'client-cert: TOP' 'extra-index-url =' '  https://TOP@a.test/simple' \
        '  https://me:T/OP@b.test/?token=TOP&x=1' | save elsewhere/pip/pip.conf
    run as_user XDG_CONFIG_HOME="$USER_HOME"/elsewhere agentuser run -qp ~tester/.config/agentuser/profiles/p.ini \
        -- sh -c 'cat ~/.npmrc ~/.config/pip/pip.conf'
    assert_equal "$(grep -v ^agentuser: <<<"$output")" 'registry=https://npm.test/
@a:registry=https://npm.test/@a/
always-auth=true
omit[]=dev
omit[]=peer
[global]
extra-index-url=
    https://a.test/simple
    https://b.test/?token=LEFT-OUT&x=1'
}

@test "JSON, TOML and YAML lose the same secrets" {
    lines 'carry = ~/'a.{json,toml,yaml}' doubt=env public=rules'
    save a.json <<'END'
{"max_tokens": 5, /* TOP */ "apiKey": "TOP", "rules": {"*.key": "deny"},
 "env": {"A": "TOP", "B": "debug", "C": "${C}"}, "args": ["--token", "TOP", "-v"],} // TOP
END
    save a.toml <<'END'
max_tokens = 5 # TOP
api_key = '''
TOP'''
rules."*.key" = "deny"
args = [
  "--token", "TOP", # TOP
  "-v",
]
[env]
A = "TOP"
B = "debug"
END
    save a.yaml <<'END'
max_tokens: 5 # TOP
api-key: [a=TOP]
rules: {"*.key": deny}
env: {A: TOP, B: debug}
args: [--token, TOP, -v]
END
    assert_equal "$(inside 'jq -c . a.json')" \
        '{"max_tokens":5,"rules":{"*.key":"deny"},"env":{"B":"debug","C":"${C}"},"args":["--token","LEFT-OUT","-v"]}'
    assert_equal "$(inside 'cat a.toml a.yaml' | tr -s ' \n' ' ')" 'max_tokens = 5 args = ["--token", "LEFT-OUT", "-v"] '\
'[rules] "*.key" = "deny" [env] B = "debug" max_tokens: 5 rules: "*.key": deny env: B: debug args: - --token - "LEFT-OUT" - -v '
}

@test "what is left out is said once, not to a quiet run, and again when it changes" {
    lines 'carry = ~/a.json'
    save a.json <<<'{"token": "TOP"}'
    inside true
    assert_equal "$(said)" "agentuser: left out of the agent's ~/a.json: token (to hand one over, add to a profile: carry = ~/a.json public=KEY)"
    assert_equal "$(said)" ''
    save a.json <<<'{"token": "TOP"'
    [[ $(said) == *'all (line 2 is not JSON'* ]]
    inside 'test ! -e a.json'
    save a.json <<<'{"token": "mine"}'
    lines 'carry = ~/a.json' 'carry = ~/a.json public=token'
    assert_equal "$(said)$(inside 'jq -r .token a.json')" mine
    lines 'carry = ~/a.json' 'carry = ~/a.json off'
    inside 'test ! -e a.json'
}

@test "a lasting home keeps the agent's own keys, and follows the user's and the profile's" {
    lines 'home = lasting'
    inside 'echo "{\"login\": 1, \"old\": 1}" >a.json'
    lines 'home = lasting' 'carry = ~/a.json own=login,servers' 'add = a.json: {"deny": ["ours"]}' \
        'add = notes: guide'
    save a.json <<<'{"deny": ["rm"], "servers": {"a": 1, "b": 2}}'
    [[ $(said) == *'is kept as'*/a.json.before-carry ]]
    inside 'grep -q old a.json.before-carry; echo mine >>notes
        jq ".deny = [] | .hooks = 0 | .servers.own = 3" a.json >b; mv b a.json'
    save a.json <<<'{"deny": ["rm"], "servers": {"a": 1}}'
    user_sh 'sed -i s/guide/manual/ ~/.config/agentuser/profiles/p.ini'
    local wanted='{"deny":["rm","ours"],"login":1,"servers":{"a":1,"own":3}}'
    assert_equal "$(inside 'jq -cS . a.json; cat notes')" "$wanted"$'\nmanual\nmine'
    save a.json <<<'{"deny": '
    assert_equal "$(inside 'jq -cS . a.json')" "$wanted"
    user_sh 'rm ~/a.json'
    assert_equal "$(inside 'jq -cS . a.json')" '{"deny":["ours"],"login":1,"servers":{"own":3}}'
}

@test "a second context leaves the state that a live one has written" {
    lines 'home = lasting' 'carry = ~/a.json own=*'
    save a.json <<<'{"server": 1}'
    inside true
    start_agent -p p
    step 'cd; umask 077; jq ".login = 1" a.json >b; mv b a.json'
    inside true
    stop_agent
    assert_equal "$(inside 'jq -c . a.json')" '{"server":1,"login":1}'
}

@test "a folder follows the user's, whatever the agent did to its copy" {
    lines 'home = lasting' 'carry = ~/.t/skills skip=*.log'
    save .t/skills/a/run <<<$'#!/bin/sh\nAPI_TOKEN="TOPSECRET"\ntoken=$(echo ran); echo $token'
    user_sh 'cd ~/.t/skills; chmod +x a/run; mkdir b; printf "a\0b" >b/data; echo TOP | tee a/.env a/a.key >a/x.log
        echo A= >a/.env.example
        printf -- "-----BEGIN PRIVATE KEY-----\nTOPTOPTOPTOP\n" >a/signing'
    remember --content "$USER_HOME"/.t
    local damage
    for damage in 'echo x >.t/skills/a/run' 'rm .t/skills/a/run; mkdir .t/skills/a/run' \
        'rm -r .t; ln -s /tmp .t' 'chmod 0 .t/skills/a/run .t/skills/a' true; do
        assert_equal "$(inside ".t/skills/a/run; tr '\0' 0 <.t/skills/b/data; grep -r TOP .t || :; $damage")" $'ran\na0b'
    done
    assert_unchanged
    inside 'touch .t/skills/own'
    user_sh 'rm -r ~/.t/skills/b'
    assert_equal "$(inside 'ls .t/skills; cat .t/skills/a/.env*')" $'a\nown\nA='
}

@test "links and imports are followed, but not out of a repository or to a secret" {
    lines 'carry = ~/.t/RULES.md imports' 'carry = ~/.t/skills' 'carry = ~/.t/a.json follow=hook'
    save dots/RULES.md <<<'See @more.md, @~/diary.md and @~/.ssh/config.'
    save dots/more.md <<<more
    save .t/a.json <<<'{"hook": "sh \"$HOME\"/hooks/say.sh ~/diary"}'
    save hooks/say.sh <<<'echo hook'
    user_sh 'cd; git init -q dots; mkdir .ssh .t/skills dots/skill; echo TOP | tee diary diary.md >.ssh/config
        echo skill >dots/skill/SKILL.md; ln -s ~/diary.md dots/skill/planted.md
        ln -s ~/dots/RULES.md .t; ln -s ~/dots/skill ~/.ssh .t/skills'
    assert_equal "$(inside 'cat .t/more.md .t/skills/skill/*; sh hooks/say.sh; grep -rs TOP . || :')" \
        $'more\nskill\nhook'
    run said
    assert_output_has '~/diary.md (outside the project'
    assert_output_has 'planted.md (a link that leads out of its project)'
    assert_output_has '.ssh (a secret)'
}

@test "a copy that was seen to be right is renewed when either side changes" {
    # Grants change every copy's ctime, so only the view lets a start pass over one.
    # shellcheck disable=SC2034 # for helpers.bash
    local LEVEL=full
    lines 'home = lasting' 'carry = ~/skills'
    save skills/a <<<one
    save skills/b <<<one
    inside true
    has_two_stamps() {
        inside true
        [[ $(grep -cE '^file skills/. skills [0-9a-f]+-' "$USER_HOME/.local/state/agentuser/carried/p") == 2 ]]
    }
    eventually has_two_stamps
    inside 'cp -p skills/a was; echo two >skills/a; touch -r was skills/a'
    save skills/b <<<two
    assert_equal "$(inside 'cat skills/*')" $'one\ntwo'
}

@test "a zone at the copy's place keeps the user's own file" {
    lines 'carry = ~/.t/a.json' 'add = .t/notes: guide'
    save .t/a.json <<<'{"token": "TOP"} // mine'
    remember --content "$USER_HOME"/.t/a.json
    agent -p p --write "$USER_HOME"/.t -- true
    assert_unchanged
    [[ ! -e $USER_HOME/.t/notes ]]
}

@test "a mistake in a line is named" {
    local line
    for line in 'carry = a' 'carry = /etc/a' 'carry = ~/../a' 'carry = ~/a keep=b' 'carry = ~/a format=xml' \
        'add = ../a: b' 'add = a.json: {' 'add-file = a: missing'; do
        lines "$line"
        refused as_user agentuser profile check p
    done
}

@test "a settings file that is a link to another name in a dotfiles repository is carried" {
    lines
    printf '%s\n' registry=https://npm.test/ //npm.test/:_authToken=TOP | save dots/npmrc
    save dots/yarn.yml <<<$'npmRegistryServer: https://npm.test/\nnpmAuthToken: TOP'
    user_sh 'cd; git init -q dots; ln -s dots/npmrc .npmrc; ln -s ~/dots/yarn.yml .yarnrc.yml'
    run inside 'cat .npmrc .yarnrc.yml'
    assert_equal "$(grep -c https://npm.test/ <<<"$output")" 2
    assert_output_lacks TOP
}

@test "settings in a variable lose their secrets too, unless --env passes them" {
    local name=OPENCODE_CONFIG_CONTENT
    local text='{"model": "m", "provider": {"a": {"options": {"apiKey": "TOP"}}}, "permission": {"token": "deny"}}'
    output=$(as_user "$name=$text" agentuser run -p opencode -- printenv $name 2>"$WORK/said")
    assert_equal "$(jq -r '.model + .permission.token' <<<"$output")" mdeny
    assert_output_lacks TOP
    grep -qF "left out of $name: provider.a.options.apiKey (--env $name" "$WORK/said"
    run as_user "$name=${text%\}}" agentuser run -p opencode -- printenv $name
    assert_status 1
    assert_output_has "left out of $name: all"
    assert_equal "$(as_user "$name=$text" agentuser run -qp opencode --env $name -- printenv $name)" "$text"
}

@test "a second context starts on a new lasting home, and the first keeps its settings" {
    lines 'home = lasting' 'carry = ~/.t/deep/rules'
    save .t/deep/rules <<<one
    make_repository
    METHOD=acl start_agent -p p
    step 'git config user.name'
    save .t/deep/rules <<<two
    assert_equal "$(METHOD=acl inside 'git config user.name; cat .t/deep/rules')" $'tester\ntwo'
    step 'test "$(git config user.name) $(cat ~/.t/deep/rules)" = "tester two"'
}
