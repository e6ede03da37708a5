#!/usr/bin/env bats
# Pasted paths and Ctrl-V, under a real terminal, and with a real X server and xclip.
# shellcheck disable=SC2016,SC2088 # scripts and paths are for other programs to expand

load helpers
load terminal
load display

setup() {
    common_setup
    user_sh 'mkdir -p ~/Pictures ~/Downloads ~/.ssh ~/diary ~/.config/agentuser/profiles; cd
        for name in Pictures/{a,b,c,d,e,f}" shot.png" "Pictures/it'\''s.png" Downloads/bill \
            Pictures/{.env,tax.pdf,other} .ssh/config diary/monday; do
            echo "inside $name" >"$name"
        done
        printf "%s\n" "[services]" "allow = paste" "[paths]" "hide = ~/diary" "hide = *.pdf" \
            >~/.config/agentuser/profiles/pasting.ini'
    # Like an agent, it opens what it is given at once. Other keys it only names.
    user_sh 'cat >reader.py' <<'END'
import os, re, shlex, sys, tty, urllib.parse
tty.setraw(0)
os.write(1, b"\033[?2004h" + sys.argv[1].encode().decode("unicode_escape").encode() + b"ready\r\n")
for count in range(1, 99):
    keys = os.read(0, 9999)
    if keys == b"q":
        break
    text = re.sub(rb"\033(\[[0-9;]*[~Iu]|\]l|\\)", b"", keys).decode().strip()
    try:
        path = text if os.path.exists(text) else shlex.split(text)[0]
        path = os.path.expanduser(urllib.parse.unquote(path.removeprefix("file://")))
        told = open(path, "rb").read().split(b"\n")[-2].decode()
    except (OSError, IndexError):
        told = "nothing from " + ascii(keys)
    os.write(1, f"{count}: {told}\r\n".encode())
END
    open_terminal
    COUNT=0
}

teardown() {
    close_terminal
    [[ -z ${X_PID-} ]] || kill "$X_PID"
    common_teardown
}

# start_reader OUTPUT [OPTION...]: the agent first prints that.
start_reader() {
    enter "agentuser run -q -p pasting ${*:2} -- python3 reader.py '$1'; echo status=\$?"
    shows '^ready'
}

stop_reader() {
    press q
    shows 'status=0'
}

paste() {
    terminal set-buffer -- "$1" \; paste-buffer -p
}

# reads TEXT: the agent's next line begins with that.
reads() {
    shows "^$((++COUNT)): "
    screen_matches "^$COUNT: $1"
}

answer() {
    shows 'Type a letter, then Enter:$'
    enter "$1"
}

@test "a pasted or dropped path can be read at once, in each form, and is logged" {
    local at=$USER_HOME/Pictures
    user_sh 'umask 077; echo inside tmp >/tmp/shot.png'
    start_reader ''
    paste "$at/a shot.png"; reads 'inside Pictures/a shot'
    paste "'$at/it'\\''s.png' "; reads "inside Pictures/it's"
    paste '~/Pictures/b\ shot.png'; reads 'inside Pictures/b shot'
    paste "file://$at/c%20shot.png"$'\n'; reads 'inside Pictures/c shot'
    press -l "\"$at/d shot.png\" "; reads 'inside Pictures/d shot'
    press -l $'\e[I\e[200~'"$at/e shot.png"$'\e[201~'; reads 'inside Pictures/e shot'
    paste '~/Downloads/bill'; reads 'inside Downloads/bill'
    paste /tmp/shot.png; reads 'inside tmp'
    paste "$at/other $at/tax.pdf"; reads nothing
    paste "$at"; reads nothing
    press -l $'\e]l'"$at/other"$'\e\\'; reads nothing
    stop_reader
    rm /tmp/shot.png
    as_user agentuser log | grep -q 'allow.*Pictures/a shot.png.*paste'
}

@test "a secret, a hidden file and the target of the agent's symlink stay closed, and that is said" {
    user_sh 'ln -s ~/Pictures/other link.png; ln -s .ssh ~/keys; ln -s Pictures ~/photos'
    start_reader '' --hide '~/Downloads/bill'
    user_sh 'mkdir ~/.aws; echo inside >~/.aws/credentials'
    for name in .ssh/config .aws/credentials Pictures/{.env,tax.pdf} keys/config; do
        paste "~/$name"; reads nothing
        screen_matches "does not get .*${name#keys}: it is a secret"
    done
    for name in diary/monday Downloads/bill; do
        paste "~/$name"; reads nothing
        screen_matches "does not get .*$name: it is hidden"
    done
    paste "$PROJECT/link.png"; reads nothing
    screen_matches 'could have made the symlink'
    paste '~/photos/other'; reads 'inside Pictures/other'
    stop_reader
    as_user agentuser log | grep -q 'deny.*diary/monday'
}

@test "a paste undoes no revoke, opens nothing sensitive, and leaves carried settings clean" {
    user_sh 'echo "{\"token\": \"inside\"}" >~/tool.json
        printf "%s\n" "sensitive = "{~/Downloads,~/Pictures/a\ shot.png} "[profile]" "carry = ~/tool.json" \
            >>~/.config/agentuser/profiles/pasting.ini'
    start_reader '' --name one
    paste '~/Pictures/other'; reads 'inside Pictures/other'
    as_user agentuser revoke one --read "$USER_HOME/Pictures/other"
    paste '~/Pictures/other'; reads nothing
    paste '~/Downloads/bill'; reads nothing
    paste '~/Pictures/a shot.png'; reads nothing
    paste '~/tool.json'; reads ''
    refused screen_matches 'token.*inside'
}

@test "once the agent has set the clipboard, a paste is asked about" {
    start_reader '\033]52;c;fi9QaWN0dXJlcy9vdGhlcg==\007'
    paste '~/Pictures/other'
    shows 'has set your clipboard'
    answer n; reads nothing
    paste '~/Downloads/bill'
    answer y; reads 'inside Downloads/bill'
}

@test "with ask, one answer can hold for the run" {
    user_sh 'sed -i s/allow/ask/ ~/.config/agentuser/profiles/pasting.ini'
    start_reader ''
    paste '~/Pictures/other'
    answer c; reads 'inside Pictures/other'
    paste '~/Downloads/bill'; reads 'inside Downloads/bill'
}

@test "Ctrl-V gives the clipboard's image and never its text, and the copy goes with the run" {
    start_display
    copy UTF8_STRING 'a password\n'
    start_reader ''
    press C-v; reads "nothing from b'.x16'"
    copy image/png '\x89PNG\r\n\x1a\nfirst image\n'
    press x; reads "nothing from b'x'"
    [[ -z $(compgen -G '/tmp/agentuser-image-*') ]]
    press C-v; reads 'first image'
    copy image/jpeg '\xff\xd8\xff\nsecond image\n'
    press -l $'\e[118;5u'; reads 'second image'
    stop_reader
    [[ -z $(compgen -G '/tmp/agentuser-image-*') ]]
    as_user agentuser log | grep -q "allow.*clipboard's image"
}

@test "it is off by default and on for the agents, unless the administrator forbids it" {
    ruling() { as_user agentuser explain -p "$1" --service paste --json | jq -r .ruling; }
    assert_equal "$(ruling default)" deny
    for profile in claude codex gemini opencode aider goose; do
        assert_equal "$(ruling $profile)" allow
    done
    as_user agentuser run -p claude --dry-run | grep -q 'allow = paste'
    printf '[services]\ndeny = paste\n' >>"$CONFIG"
    assert_equal "$(ruling claude)" deny
    start_reader ''
    paste '~/Pictures/other'; reads nothing
}
