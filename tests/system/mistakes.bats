#!/usr/bin/env bats
# What a new user types by mistake gets the cause and the remedy, and changes nothing.
# shellcheck disable=SC2086 # lists of words

load helpers

# answered STATUS 'WORDS' TEXT: agentuser, given the words, exits so and says the text.
answered() {
    local code=0
    output=$(as_user agentuser $2 2>&1) || code=$?
    assert_output_has "$3"
    assert_equal $code "$1"
}

@test "an option whose value is left out does not take the next option or the dashes for it" {
    local option
    for option in --net --write --name --env --ttl --context -p; do
        answered 125 "run $option -- touch made" "$option needs a value"
        answered 125 "run $option --dry-run touch made" "$option needs a value"
    done
    [[ ! -e made ]]
    agent -- touch made
    answered 2 'checkpoint --name --list' '--name takes one value'
    answered 2 'revert --to --yes' '--to takes one value'
    user_sh 'mkdir -- --odd'
    agent --read=--odd -- true
}

@test "a mistyped option or command leads to the help" {
    answered 125 'run --wirte . true' 'unknown option --wirte (try agentuser run --help)'
    answered 2 'create -x' 'unknown option -x (try agentuser create --help)'
    answered 125 'run --quiet=1 true' '--quiet takes no value'
    answered 2 claude 'agentuser run -- claude'
    answered 2 '-p strict run true' 'a command comes before "-p"'
    answered 0 'help help' 'usage: agentuser COMMAND'
}

@test "a path in the place of a context is told from a context of that name" {
    agent -- touch notes other
    answered 2 'revert --yes notes' 'agentuser revert -- notes'
    answered 2 'diff gone/file' 'agentuser diff -- gone/file'
    answered 2 'keep notes other' 'put "--" before paths'
    answered 1 'files nowhere' 'see agentuser list --all'
    [[ -e notes ]]
    agent --name notes -- touch later
    answered 0 'files notes' later
}

@test "a command that is missing, quoted whole or a variable gets its own remedy" {
    answered 127 'run no-such-program' 'put its directory on your PATH'
    answered 127 'run WORD=1 true' 'use --env'
    output=$(agent -- 'ls -l' 2>&1) || assert_equal $? 127
    assert_output_has 'leave out the quotes'
}

@test "a command that is for the user says so inside a context" {
    local words
    for words in create doctor revert redo; do
        run agent -- agentuser $words
        assert_status 1
        assert_output_has 'is for use outside a context'
        assert_output_lacks nosuid
    done
}

@test "a revert of a later, empty context points to the list, whose columns line up" {
    agent -- touch made
    agent -- true
    answered 0 'revert --yes' 'see agentuser list'
    run as_user agentuser list
    local heading=${lines[0]%COMMAND}
    assert_equal "${lines[1]:${#heading}}" 'touch made'
}

@test "a grant to an ended context names the option that gives the same zone" {
    agent --name over -- true
    answered 1 'grant over --read /usr' '--context over --read PATH'
    answered 1 'grant over --write /usr' '--context over --write PATH'
    answered 1 'revoke over --read /usr' '--context over --hide PATH'
    answered 1 'revoke over --write /usr' '--context over --read PATH'
}
