# A real terminal with the user's interactive shell in it.
# shellcheck shell=bash

open_terminal() {
    as_user tmux -S "$USER_HOME/tmux" -f /dev/null new-session -d -x 120 -y 40 \
        'PS1="prompt> " exec bash --norc --noprofile'
}

close_terminal() {
    screen || true
    terminal kill-server || true
    eventually has_no_residue || true
}

terminal() {
    as_user tmux -S "$USER_HOME/tmux" "$@"
}

press() {
    terminal send-keys "$@"
}

enter() {
    press -l "$1"$'\r'
}

screen() {
    terminal capture-pane -p -J -S - | sed 's/ *$//; /^$/d'
}

screen_matches() {
    screen | grep -Eq -- "$1"
}

# shows REGEX. The tests' markers hold a number that is computed, so the typed line never matches.
shows() {
    eventually screen_matches "$1"
}
