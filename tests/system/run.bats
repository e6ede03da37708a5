#!/usr/bin/env bats
# A command under agentuser behaves as it would without; and create, destroy, gc and doctor.
# variants: auto basic
# shellcheck disable=SC2016,SC2153 # scripts for other shells, and variables of the helpers

load helpers

records() {
    find "$USER_HOME/.local/state/agentuser/contexts" -mindepth 1 -maxdepth 1 -name '*-*' 2>/dev/null | wc -l
}

is_running() {
    pgrep -x "$1" >/dev/null
}

# Exit statuses

@test "the exit status is the command's, or 128 plus its signal" {
    local code
    for code in 0 1 125 255; do
        run agent_sh "exit $code"
        assert_status $code
    done
    run agent_sh 'kill -TERM $$'
    assert_status 143
}

@test "a missing program gives 127, and one that cannot be run 126" {
    user_sh 'touch plain'
    as_user agentuser run -q -- no-such-program 2>"$WORK/said" || assert_equal $? 127
    grep -q 'cannot run no-such-program: No such file' "$WORK/said"
    run agent -- ./plain
    assert_status 126
    assert_output_has 'cannot run ./plain: Permission denied'
}

@test "a program that is hidden from the agent is named, with the option that shows it" {
    user_sh 'mkdir -m 700 ~/tools; cp /bin/true ~/tools/tool; ~/tools/tool'
    agent --hide "$USER_HOME/tools" -- "$USER_HOME/tools/tool" 2>"$WORK/said" ||
        (($? == 126 || $? == 127))
    grep -qF '(try --read ~/tools)' "$WORK/said"
    agent --read "$USER_HOME/tools" -- "$USER_HOME/tools/tool"
}

@test "bad usage gives 125 from run and 2 from the others" {
    run as_user agentuser run --no-such-option true
    assert_status 125
    local words
    for words in '' no-such-command 'create true' 'create --no-such-option' destroy 'gc now' \
        'doctor --dry-run'; do
        # shellcheck disable=SC2086 # a list of words
        run as_user agentuser $words
        assert_status 2
    done
}

@test "every command has help, and a --help after the program is the program's" {
    local name names
    names=$(as_user agentuser --help | sed -n 's/^  \([a-z]\+\) .*/\1/p')
    [[ $names == run*doctor ]]
    for name in $names; do
        run as_user agentuser "$name" --help
        assert_status 0
        assert_output_has "usage: agentuser $name"
    done
    run agent env --help
    assert_output_has 'Usage: env'
}

@test "output that cannot be written is a failure" {
    run user_sh 'agentuser --version >/dev/full'
    assert_status 1
    assert_output_has 'cannot write'
}

@test "a start that fails, and a dry run, leave no record" {
    as_user agentuser run --dry-run -- touch made
    [[ ! -e made ]]
    run as outsider agentuser run --read /usr -- true
    assert_status 125
    [[ -z $(find /home/outsider -path '*/contexts/*' ! -name latest) ]]
    assert_equal "$(records)" 0
    agent -- touch made
    assert_equal "$(records)" 1
}

# What the command starts with

@test "arguments arrive as they were typed, however odd or large" {
    local large
    large=$(head -c 100000 /dev/zero | tr '\0' %)
    local words=('' ' a b' $'new\nline' $'\001\377' -- "$large" "$large")
    assert_equal "$(agent -- printf '<%s>' "${words[@]}" | cksum)" \
        "$(printf '<%s>' "${words[@]}" | cksum)"
}

@test "the environment is an allow list, and no value of it is stored" {
    run as_user SECRET=hush-1 PASSED=hush-2 agentuser run -q --env PASSED --env GIVEN=hush-3 -- env
    assert_status 0
    assert_output_lacks hush-1
    assert_output_has PASSED=hush-2
    assert_output_has GIVEN=hush-3
    assert_output_has AGENTUSER_CONTEXT=
    assert_output_has "PWD=$PROJECT"
    assert_output_lacks $'\001'
    refused grep -rq hush- "$USER_HOME" "$STATE"
}

@test "the umask and ignored signals carry over, and no signal is blocked" {
    run user_sh "umask 027; exec env --default-signal --ignore-signal=HUP,USR1 \
        agentuser run -q -- bash -c 'umask; exec grep ^Sig /proc/self/status'"
    assert_output_has 0027
    assert_output_has $'SigBlk:\t0000000000000000'
    assert_output_has $'SigIgn:\t0000000000000201'
}

@test "without a command, the user's shell runs" {
    run as_user SHELL=/bin/dash agentuser run -q <<<'echo "shell $0"'
    assert_output_has 'shell /bin/dash'
}

# Descriptors

@test "binary data passes through pipes and files unchanged" {
    head -c 3000000 /dev/urandom >data
    user_sh 'cat data | agentuser run -q -- cat | cmp - data
        agentuser run -q -- cat <data >~/copy; cmp ~/copy data'
}

@test "/dev/stdin, /dev/stdout and /dev/stderr work on pipes and files" {
    local script='cat /dev/stdin >/dev/stdout; echo two >/dev/stderr; echo three'
    user_sh 'echo one | agentuser run -q -- sh -ec "$1" 2>&1 | cat >~/piped
        echo one | agentuser run -q -- sh -ec "$1" >~/filed 2>&1' "$script"
    assert_equal "$(tail -qn 3 "$USER_HOME"/{piped,filed} | xargs)" 'one two three one two three'
}

@test "a log that is appended to cannot be truncated" {
    user_sh 'echo old | tee ~/plain >~/log; chmod 666 ~/log
        sh -c "echo new >/dev/stdout" >>~/plain
        agentuser run -q -- sh -c "echo new >/dev/stdout" >>~/log'
    assert_equal "$(xargs <"$USER_HOME/plain")" new
    assert_equal "$(xargs <"$USER_HOME/log")" 'old new'
}

@test "an input file can be read and sought, but never written" {
    user_sh 'seq 3 | tee ~/plain ~/open >~/shut; chmod 666 ~/open ~/plain
        sh -c "echo x >/dev/stdin" <~/plain
        agentuser run -q -- test -f /dev/stdin <~/shut
        agentuser run -q -- sh -c "echo x >/dev/stdin; true" <~/open
        agentuser run -q -- sh -c "echo x >&0; true" <>~/shut'
    assert_equal "$(cat "$USER_HOME"/{plain,open,shut} | xargs)" 'x 1 2 3 1 2 3'
}

@test "what the command does not read of an input file is left for the next reader" {
    local mode
    for mode in 644 666; do
        assert_equal "$(user_sh 'seq 3 >~/lines; chmod "$1" ~/lines
            { agentuser run -q -- sh -c "read -r line"; xargs; } <~/lines' $mode)" '2 3'
    done
}

@test "closed descriptors stay closed, and no others are inherited" {
    user_sh 'agentuser run -q -- sh -c "exec 9>list; for n in 0 1 2 3 4 5 6 7 8; do
            test ! -e /proc/\$\$/fd/\$n || echo \$n >>list; done" <&- 2>&- 5</etc/passwd 7<~'
    assert_equal "$(xargs <list)" 1
}

@test "a directory as input is refused" {
    user_sh 'ls /dev/stdin/project <~'
    run user_sh 'agentuser run -q -- touch ran <~'
    assert_status 125
    assert_output_has 'standard input'
    [[ ! -e ran ]]
}

@test "a reader that leaves gives the command SIGPIPE" {
    run user_sh 'env --default-signal=PIPE agentuser run -- yes 2>&1 | head -n 5 >/dev/null
        exit "${PIPESTATUS[0]}"'
    assert_status 141
}

@test "a reader sees the end as soon as the command closes its output" {
    user_sh 'agentuser run -q -- sh -c "exec >&-; until [ -e seen ]; do sleep 0.05; done" |
        { cat; touch seen; }'
}

@test "output that does not fit in its file is a failure" {
    run user_sh 'ulimit -Sf 64; agentuser run -q -- sh -c "head -c 99999 /dev/zero; true" >~/out'
    assert_status 125
    assert_output_has 'cannot write standard output'
}

@test "a daemon that holds the output does not keep agentuser" {
    user_sh 'agentuser run -q -- sh -c "setsid sleep 1000 & echo done" >~/out'
    assert_equal "$(cat "$USER_HOME/out")" 'done'
    refused pgrep -xf 'sleep 1000'
}

# Signals and ends

@test "signals to agentuser reach the command" {
    local name
    for name in HUP TERM USR1; do
        rm -f up
        become tester
        "${BECOME[@]}" agentuser run -q -- \
            bash -c "trap 'exit 42' $name; touch up; while :; do sleep 0.05; done" 3>&- &
        eventually test -e up
        kill -$name $!
        wait $! && false || assert_equal $? 42
    done
}

@test "an expiry under the command is named, and gives 137" {
    run agent --ttl 1s -- sleep 100
    assert_status 137
    assert_output_has 'the context expired'
}

@test "a destroy under the command is named, and gives 137" {
    start_agent
    as_user agentuser destroy "$CONTEXT"
    stop_agent && false || assert_equal $? 137
    grep -q 'the context was destroyed' "$WORK/main.log"
}

has_unread_request() {
    ss -xp | grep "pid=$1," | grep -qE '^u_seq +ESTAB +[1-9]'
}

@test "a destroy is named also when the run asks for the end before the keeper has acted" {
    start_agent
    local keeper
    keeper=$(pgrep -o -x agentuser-helpe)
    kill -STOP "$keeper"
    eventually grep -q '^State:.T' "/proc/$keeper/status"
    kill -TERM "$keeper"
    kill -KILL "$(pgrep -o -u "$ACCOUNT_UID" -x bash)"
    eventually has_unread_request "$keeper"
    kill -CONT "$keeper"
    stop_agent || true
    grep -q 'the context was destroyed' "$WORK/main.log"
}

@test "when the keeper is killed, the run says so and cleans up" {
    start_agent
    # shellcheck disable=SC2046 # a list of pids
    kill -KILL $(pgrep -x agentuser-helpe)
    eventually is_gone "$CLI_PID"
    stop_agent && false || assert_equal $? 137
    grep -q 'keeper was killed' "$WORK/main.log"
    eventually has_no_residue
}

# Live contexts

@test "a created context is entered again and again, until it is destroyed" {
    local account
    account=$(as_user agentuser create -q --name work --env KEPT=yes)
    getent passwd "$account"
    agent_sh_in() { as_user agentuser run -q --context "$1" -- bash -ec "$2"; }
    agent_sh_in work 'echo note >~/note; sleep 1000 >/dev/null 2>&1 &'
    assert_equal "$(agent_sh_in "$account" 'echo $USER $KEPT $(cat ~/note) $PWD')" \
        "$account yes note $PROJECT"
    assert_equal "$(cd "$USER_HOME" && agent_sh_in work pwd)" "$PROJECT"
    pgrep -u "$account" -x sleep
    assert_equal "$(as_user agentuser destroy work --json | jq .was_live)" true
    refused getent passwd "$account"
    assert_equal "$(as_user agentuser destroy work --json | jq .was_live)" false
    refused as_user agentuser destroy no-such-context
}

@test "a live context's zones cannot be changed on entry" {
    local context
    context=$(as_user agentuser create -q --json | jq -r .context)
    run as_user agentuser run --context "$context" --read /usr -- true
    assert_status 125
    assert_output_has 'it is live'
    as_user agentuser destroy "$context"
}

@test "a session is hung up when its client is killed, and the context lives on" {
    local account
    account=$(as_user agentuser create -q)
    become tester
    "${BECOME[@]}" agentuser run -q --continue -- sleep 1000 3>&- &
    eventually pgrep -u "$account" -x sleep
    kill -KILL $!
    eventually refused pgrep -u "$account" -x sleep
    as_user agentuser run -q --continue -- true
    as_user agentuser destroy "$account"
}

@test "only its owner and root may destroy a context" {
    local account
    account=$(as_user agentuser create -q)
    refused as peer agentuser destroy "$account"
    getent passwd "$account"
    as root agentuser destroy "$account"
    refused getent passwd "$account"
}

@test "a context is resumed under its UUID, also after a refused resume or a lost keeper" {
    local context
    context=$(agent_sh --name work 'echo one >file; echo "$AGENTUSER_CONTEXT"')
    run agent --context work --ttl 999w -- true
    assert_status 125
    as_user agentuser create -q --context work
    # shellcheck disable=SC2046 # a list of pids
    kill -KILL $(pgrep -x agentuser-helpe)
    eventually refused is_running agentuser-helpe
    assert_equal "$(agent_sh --continue 'echo two >>file; echo "$AGENTUSER_CONTEXT"')" "$context"
    assert_equal "$(xargs <file) $(records)" 'one two 1'
}

@test "gc ends a context that lost its keeper, and a dry run only names it" {
    local account
    account=$(as_user agentuser create -q)
    assert_equal "$(as_user agentuser gc --json | jq -c .ended)" '[]'
    # shellcheck disable=SC2046 # a list of pids
    kill -KILL $(pgrep -x agentuser-helpe)
    eventually refused is_running agentuser-helpe
    run as_user agentuser gc --dry-run
    assert_output_has "would end $account (orphaned)"
    getent passwd "$account"
    assert_equal "$(as_user agentuser gc --json | jq -r '.ended[].account')" "$account"
    refused getent passwd "$account"
}

# Who runs it, and where

@test "under sudo the invoking user is the one who ran sudo" {
    echo 'outsider ALL=(root) NOPASSWD:SETENV: /usr/local/bin/agentuser' >/etc/sudoers.d/tests
    install -d -o outsider -g outsider /home/outsider/project
    cd /home/outsider/project
    refused test "$(as outsider agentuser run -q -- echo ran)" = ran
    as outsider sudo XDG_STATE_HOME=/root/state agentuser run -q -- touch made
    rm /etc/sudoers.d/tests
    assert_equal "$(stat -c %U made)" outsider
    [[ -d /home/outsider/.local/state/agentuser/contexts ]]
    [[ -z $(find /home/outsider ! -user outsider) && ! -e /root/state ]]
}

@test "the usher, started by hand, does nothing" {
    run as_user /usr/local/libexec/agentuser/agentuser-usher 0
    assert_status 125
    assert_output_has 'only agentuser starts this'
}

@test "doctor passes a sound install, and says how to mend a broken one" {
    local helper=/usr/local/libexec/agentuser/agentuser-helper
    assert_equal "$(as_user agentuser doctor --json | jq .can_run)" true
    assert_equal "$(as outsider agentuser doctor --json | jq .can_run)" false
    chmod u-s $helper
    "$SOURCE/packaging/nsswitch" disable /etc/nsswitch.conf
    run as_user agentuser doctor
    chmod u+s $helper
    "$SOURCE/packaging/nsswitch" enable /etc/nsswitch.conf
    assert_status 1
    assert_output_has 'is not setuid root (install agentuser again'
    assert_output_has 'add agentuser to the passwd line'
}
