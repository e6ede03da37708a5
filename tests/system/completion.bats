#!/usr/bin/env bats
# Completion as installed, with the tab key of the real shells.

load helpers

setup() {
    common_setup
    user_sh 'mkdir -p notebook ~/.config/agentuser/profiles
        printf "[profile]\ndescription = mine: odd\n" >~/.config/agentuser/profiles/zebra.ini
        agentuser run -q --name finished -- touch made
        agentuser checkpoint finished --name marked
        agentuser create -q --name running
        echo "PS1=\"ready \"; . /usr/share/bash-completion/bash_completion" >~/.bashrc
        echo "PS1=\"ready \"; autoload compinit; compinit -D -u" >~/.zshrc
        mkdir -p ~/.local/share/fish/generated_completions ~/.config/fish
        echo "set fish_autosuggestion_enabled 0; function fish_prompt; echo \"ready \"; end" \
            >~/.config/fish/config.fish' >/dev/null
}

teardown() {
    terminal kill-server 2>/dev/null || true
    as_user agentuser destroy running
    common_teardown
}

terminal() {
    as_user tmux -S "$USER_HOME/tmux" "$@"
}

line_is() {
    assert_equal "$(terminal capture-pane -p | sed -n 's/^ready *//p' | tail -n 1)" "$1"
}

# completes TYPED RESULT
completes() {
    terminal send-keys C-u "$1" Tab
    eventually line_is "$2"
}

completes_everything() {
    terminal new-session -d -x 150 -y 50 "$1"
    eventually user_sh 'tmux -S ~/tmux capture-pane -p | grep ^ready'
    completes 'agentuser appr' 'agentuser approve'
    completes 'agentuser approve --answer al' 'agentuser approve --answer always'
    completes 'agentuser run --pub' 'agentuser run --publish'
    completes 'agentuser run -p zeb' 'agentuser run -p zebra'
    completes 'agentuser run --profile=zeb' 'agentuser run --profile=zebra'
    completes 'agentuser run --ask noteb' 'agentuser run --ask notebook/'
    completes 'agentuser run --hide=noteb' 'agentuser run --hide=notebook/'
    completes 'agentuser run --env A=b --net h:1 whoam' 'agentuser run --env A=b --net h:1 whoami'
    completes 'agentuser run -- agentuser doc' 'agentuser run -- agentuser doctor'
    completes 'agentuser log fin' 'agentuser log finished'
    completes 'agentuser destroy ' 'agentuser destroy running'
    completes 'agentuser revert finished --to ma' 'agentuser revert finished --to marked'
    completes 'agentuser diff -- noteb' 'agentuser diff -- notebook/'
    completes 'agentuser-tag find --context ru' 'agentuser-tag find --context running'
}

@test "bash completes commands, options, contexts, profiles, checkpoints and paths" {
    completes_everything bash
}

@test "zsh completes commands, options, contexts, profiles, checkpoints and paths" {
    completes_everything zsh
}

@test "fish completes commands, options, contexts, profiles, checkpoints and paths" {
    completes_everything fish
}

offered() {
    /usr/local/libexec/agentuser/complete "$@" | sed 1d | cut -f 1 | sort
}

# assert_offered WORDS ARGUMENT...
assert_offered() {
    [[ -n $1 ]]
    assert_equal "not offered: $(sort -u <<<"$1" | comm -23 - <(offered "${@:2}"))" "not offered: "
}

@test "every command and option that the help names is offered" {
    local command commands
    commands=$(agentuser --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p')
    assert_offered "$commands" agentuser ''
    for command in $commands; do
        assert_offered "$(agentuser "$command" --help | grep -oE -- '--[a-z][a-z-]*')" \
            agentuser "$command" --
    done
    for command in get find clear; do
        assert_offered "$(agentuser-tag --help | tr -d '\n' | sed 's/agentuser-tag /\n/g' |
            grep "^$command " | grep -oE -- '--[a-z][a-z-]*')" agentuser-tag "$command" --
    done
}
