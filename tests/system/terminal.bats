#!/usr/bin/env bats
# The terminal relay and job control, under a real terminal and an interactive shell.
# variants: auto basic
# shellcheck disable=SC2016 # the scripts are for the terminal's shell and the agent's

load helpers
load terminal

setup() {
    common_setup
    open_terminal
    enter 'a() { agentuser run -q -- "$@"; }; stty -g >~/modes; echo ready-$?'
    shows ready-0
}

teardown() {
    close_terminal
    common_teardown
}

at_prompt() {
    [[ $(screen | tail -n 1) == *'prompt>' ]]
}

# The last command ended with this status, and left the terminal's modes as they were.
ends_with() {
    local marker=end$((++MARKERS))
    eventually at_prompt
    enter "echo $marker-\$?-\$(stty -g | cmp -s - ~/modes && echo same)"
    shows "^$marker-[0-9]+-"
    screen_matches "^$marker-$1-same"
}

# command_is STATE NAME: an agent's process has this name, and ps gives it this state.
command_is() {
    [[ $(ps -o stat=,uid= -C "$2") =~ $1[^\ ]*\ +[7-9][0-9]{4} ]]
}

client_pid() {
    pgrep -u tester -x agentuser
}

client_is_stopped() {
    [[ $(ps -o stat= -p "$(client_pid)") == T* ]]
}

@test "the command gets a terminal of its own, with the user's size and modes" {
    enter 'stty erase ^H; stty -g >~/modes; stat -Lc "%d:%i" /dev/stdin >outer'
    enter 'a sh -c "stat -Lc %d:%i /dev/stdin >inner; stty -g >modes; stty size; test -t 1 -a -t 2"'
    shows '^40 120$'
    ends_with 0
    cmp modes "$USER_HOME/modes"
    refused cmp -s inner outer
}

@test "typed lines reach the command, are echoed once, and Ctrl-D ends them" {
    enter 'a sh -c "echo up-\$?; tr a-z A-Z"'
    shows up-0
    enter quiet
    shows '^QUIET$'
    press C-d
    ends_with 0
    assert_equal "$(screen | grep -c '^quiet$')" 1
}

@test "a line and an end of file that were typed ahead reach the command" {
    enter 'echo up-$?; until [ -e go ]; do sleep 0.05; done; a sh -c "cat >got"'
    shows up-0
    enter early
    press C-d
    touch go
    ends_with 0
    assert_equal "$(od -An -c got)" "$(echo early | od -An -c)"
}

@test "Ctrl-C ends the command and the script around it" {
    enter 'bash -c "agentuser run -q -- sleep 100; touch went-on"'
    eventually command_is S sleep
    press C-c
    ends_with 130
    [[ ! -e went-on ]]
}

@test "a command that handles Ctrl-C goes on" {
    enter "a bash -c 'trap \"echo caught-\\\$?; exit 7\" INT; sleep 100'"
    eventually command_is S sleep
    press C-c
    shows caught-130
    ends_with 7
}

@test "Ctrl-C ends a command in a pipeline" {
    enter 'agentuser run -q -- sleep 100 | cat'
    eventually command_is S sleep
    press C-c
    ends_with 130
    eventually has_no_residue
}

@test "Ctrl-Z stops the command, and fg gives it the terminal again" {
    enter 'agentuser run -q -- tr a-z A-Z'
    eventually command_is S tr
    press C-z
    ends_with 148
    command_is T tr
    enter fg
    eventually command_is S tr
    enter again
    shows '^AGAIN$'
    press C-d
    ends_with 0
}

@test "Ctrl-Z stops the script around the command too" {
    enter 'sh -c "agentuser run -q -- sleep 100; true"'
    eventually command_is S sleep
    press C-z
    ends_with 148
}

@test "after bg the command runs on, and the keys are the shell's" {
    enter 'agentuser run -q -- sh -c "echo up-\$?; until [ -e go ]; do sleep 0.05; done; echo on-\$?"'
    shows up-0
    press C-z
    ends_with 148
    enter bg
    ends_with 0
    touch go
    shows on-0
}

@test "a command in the background stops when it reads, and reads whole lines after fg" {
    enter 'agentuser run -q -- tr a-z A-Z 2>/dev/null &'
    eventually client_is_stopped
    ends_with 0
    enter fg
    eventually command_is S tr
    enter $'latx\177e'
    shows '^LATE$'
    press C-d
    ends_with 0
}

@test "kill ends a stopped job" {
    enter 'agentuser run -q -- cat &'
    eventually client_is_stopped
    enter 'kill %1'
    eventually has_no_residue
}

@test "the agent's own shell has job control" {
    enter 'a env PS1="inner> " bash --norc'
    shows '^inner>$'
    enter 'sleep 100'
    eventually command_is S sleep
    press C-z
    eventually command_is T sleep
    enter fg
    eventually command_is S sleep
    press C-c
    eventually refused pgrep -x sleep -u "$(cd "$STATE/live" && echo agent-*)"
    enter 'echo "$USER"; exit 3'
    shows '^agent-[0-9a-f]{8}$'
    ends_with 3
}

@test "a resize reaches the command" {
    enter "a bash -c 'trap \"stty size; exit 0\" WINCH; while sleep 0.05; do :; done'"
    eventually command_is S sleep
    terminal resize-window -x 100 -y 30
    shows '^30 100$'
    ends_with 0
}

@test "a hang-up reaches the command, and the context ends" {
    enter "agentuser run -q -- bash -c 'trap \"touch hung-up; exit\" HUP; sleep 100 & wait'"
    eventually command_is S sleep
    terminal kill-server
    eventually has_no_residue
    [[ -e hung-up ]]
}

@test "the modes come back after the command changes them and is killed" {
    enter "a sh -c 'stty raw -echo; kill -9 \$\$'"
    ends_with 137
}

@test "the modes come back when agentuser is told to end" {
    enter 'a sleep 100'
    eventually command_is S sleep
    kill -TERM "$(client_pid)"
    ends_with 143
}

@test "a pager after the command keeps its keys" {
    enter 'a sh -c "seq 100; until [ -e go ]; do sleep 0.05; done" | less'
    shows '^39$'
    press Space
    shows '^78$'
    touch go
    press q
    ends_with 0
}

@test "a command in the middle of a pipeline can still ask on /dev/tty" {
    enter "echo piped | a sh -c 'echo ask-\$? >/dev/tty; read -r x </dev/tty; echo \$x \$(cat)' | rev"
    shows ask-0
    enter typed
    shows '^depip depyt$'
    ends_with 0
}

@test "with no standard descriptor on it, /dev/tty is still a terminal" {
    enter "a sh -c 'echo ask-\$? >/dev/tty; head -n 1 /dev/tty' </dev/null >got 2>/dev/null"
    shows ask-0
    enter typed
    ends_with 0
    assert_equal "$(cat got)" typed
}

@test "a command that polls its input gets it in a pipeline" {
    enter "a bash -c 'echo up-\$?; until read -t 0; do sleep 0.05; done; head -n 1 | rev' | cat"
    shows up-0
    enter typed
    shows '^depyt$'
    ends_with 0
}

@test "all output is shown before the exit, byte for byte" {
    user_sh 'script -qec "seq 50000" /dev/null </dev/null >~/plain
        script -qec "agentuser run -q -- seq 50000 2>/dev/null" /dev/null </dev/null >~/relayed'
    cmp "$USER_HOME"/{plain,relayed}
}

@test "a daemon that floods the terminal does not keep agentuser" {
    enter "a sh -c 'setsid yes & sleep 0.1; exit 4'"
    ends_with 4
}

@test "a password is asked for without an echo" {
    echo tester:sesame | chpasswd
    printf '[access]\nauthenticate = yes\n' >"$CONFIG"
    enter 'a sh -c "echo in-\$?"'
    shows '^Password:'
    press C-c
    ends_with 130
    enter 'clear; a sh -c "echo in-\$?"'
    shows '^Password:$'
    enter sesame
    shows in-0
    ends_with 0
    refused screen_matches sesame
}
