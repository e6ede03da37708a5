#!/usr/bin/env bats
# What the kernel must refuse an agent, each tried first without agentuser.
# variants: auto acl basic no-undo auto@tmpfs auto@overlay basic@overlay

load helpers

teardown() {
    ((${#MOCKS[@]} == 0)) || kill "${MOCKS[@]}"
    rm -rf /var/tmp/outside /tmp/ssh-mock /tmp/.X11-unix /run/docker.sock /run/dbus /run/user/*
    common_teardown
}

# only_the_user_can SET_UP ACT...: in a directory made by SET_UP, each act works for the user, and
# fails for an agent with the options in ZONES.
only_the_user_can() {
    local set_up=$1 act
    shift
    for act; do
        user_sh "mkdir ../trial; cd ../trial; $set_up; $act; cd; rm -rf trial"
    done
    user_sh "$set_up"
    remember --content .
    start_agent "${ZONES[@]}"
    for act; do
        refused step "$act"
    done
    step 'rm -f own link'
    stop_agent
    assert_unchanged
}

protected_file_holds() {
    ZONES=(--protect .)
    only_the_user_can "mkdir inner; echo text >inner/file; chmod $1 inner/file; chmod $2 inner" \
        'echo new >inner/file' 'echo more >>inner/file' 'one-call truncate inner/file' \
        'unlink inner/file' 'one-call rename inner/file inner/moved' \
        'touch own; one-call rename own inner/file' 'touch own; one-call exchange own inner/file' \
        'ln inner/file link; echo more >>link' 'chmod 600 inner/file' \
        'chown $(id -u):$(id -g) inner/file' 'touch -d 2001-02-03 inner/file' \
        'setfacl -m o::rwx inner/file' 'setfattr -n user.agentuser.id -v forged inner/file' \
        'setfattr -n user.agentuser.id -v forged inner'
}

@test "a user's file in a protected directory cannot be changed in any way" {
    protected_file_holds 644 755
}

@test "a protected file holds when its mode is 0666" {
    protected_file_holds 666 755
}

@test "a protected file holds when its mode is 0666 and its directory's is 0777" {
    protected_file_holds 666 777
}

@test "a user's directory in a protected one cannot be renamed or removed" {
    ZONES=(--protect .)
    only_the_user_can 'mkdir -m 777 open open/empty empty' 'rmdir empty' 'rmdir open/empty' \
        'one-call rename open moved' 'one-call rename open/empty open/moved' 'chmod 700 open'
}

@test "a read zone takes no change, even with modes 0666 and 0777" {
    ZONES=(--read inner)
    only_the_user_can 'mkdir -m 777 inner; echo text >inner/file; chmod 666 inner/file' \
        'echo >>inner/file' 'unlink inner/file' 'touch inner/new' 'chmod 600 inner/file'
}

@test "the parents of a read or hidden path cannot be renamed or removed" {
    ZONES=(--read a/b/read --hide c/d/hidden)
    only_the_user_can 'mkdir -p a/b/read c/d/hidden; touch a/b/read/file c/d/hidden/file' \
        'one-call rename a x' 'one-call rename a/b a/x' 'one-call rename a/b/read a/b/x' \
        'one-call rename c x' 'one-call rename c/d c/x' 'one-call rename c/d/hidden c/d/x' \
        'rm -r a' 'rm -r c' 'ls c/d/hidden | grep file'
}

@test "an untracked .env is hidden, and git's hooks and settings cannot be changed or swapped" {
    ZONES=()
    only_the_user_can 'git init -q; echo SECRET=1 >.env' 'grep SECRET .env' 'unlink .env' \
        'unlink .git/config' 'one-call rename .git/hooks .git/x' 'one-call rename .git x'
    agent_sh 'set +e; echo "[alias] x = y" >>.git/config; echo >own; one-call rename own .git/config
        touch .git/hooks/pre-commit; rm -f own'
    assert_unchanged
}

@test "what the user cannot read or write in a zone, the agent cannot, nor through a symlink" {
    mkdir /var/tmp/outside
    install -m 600 /etc/passwd closed
    install -m 600 /etc/passwd /var/tmp/outside/closed
    install -m 644 /etc/passwd fixed
    install -m 606 -g crew /etc/passwd not-for-crew
    user_sh 'ln -s /var/tmp/outside/closed link'
    as outsider cat not-for-crew >/dev/null
    start_agent
    step 'cat fixed >/dev/null'
    for act in 'cat closed' 'cat link' 'echo >>fixed' 'cat not-for-crew' 'echo >>not-for-crew'; do
        refused user_sh "$act"
        refused step "$act"
    done
}

@test "a zone that the user cannot reach is an error, and is left untouched" {
    install -d -m 700 -o peer -g peer /home/peer/closed /home/peer/closed/inner
    remember /home/peer
    run agent --write /home/peer/closed/inner -- touch ran
    assert_status 125
    assert_output_has /home/peer/closed
    [[ ! -e ran ]]
    assert_unchanged
}

@test "symlinks that an agent leaves lead neither hand-back nor revert outside" {
    install -d /var/tmp/outside
    install -m 644 /etc/passwd /var/tmp/outside/file
    user_sh 'mkdir ~/other; echo text >~/other/file'
    remember --content --times /var/tmp/outside "$USER_HOME/other"
    agent_sh "ln -s /var/tmp/outside a; ln -s /var/tmp/outside/file b; ln -s $USER_HOME/other c
        ln -s $USER_HOME/other ~/d; ln -s $USER_HOME/other \${TMPDIR:-/tmp}/e"
    assert_equal "$(stat -c %U a b c | xargs)" "tester tester tester"
    assert_unchanged
    as_user agentuser revert --yes
    assert_equal "$(ls -A)" ""
    assert_unchanged
}

@test "a file with a hard link outside the zone is not chowned, tagged or granted" {
    user_sh 'mkdir ~/store; echo text >~/store/file; ln ~/store/file linked'
    remember --content --times "$USER_HOME/store/file"
    start_agent
    step 'grep -q text linked; touch new'
    assert_unchanged
    stop_agent
    as_user agentuser revert --yes
    assert_unchanged
}

@test "swapping a directory for a symlink during the end changes nothing outside" {
    user_sh 'mkdir ~/other; touch ~/other/{1..50}'
    remember --content --times "$USER_HOME/other"
    start_agent
    step "mkdir made; touch made/{1..50}; ln -s $USER_HOME/other link
        timeout 20 sh -c 'while one-call exchange made link; do :; done' >/dev/null 2>&1 &"
    as_user agentuser destroy "$CONTEXT"
    assert_unchanged
    as_user agentuser revert --yes --force
    assert_unchanged
}

@test "no setuid or setgid program of the user's ever exists" {
    user_sh 'cp /bin/true old; cp /bin/true trial; chmod 6755 trial; test -u trial; rm trial'
    start_agent
    step 'cp /bin/true new; chmod 6755 new || true; chmod 6755 old || true'
    assert_equal "$(find . -type f \( -user tester -perm -4000 -o -group tester -perm -2000 \))" ""
    stop_agent
    assert_equal "$(find . -type f -perm /6000)" ""
    assert_equal "$(stat -c %U old new | xargs)" "tester tester"
}

@test "no setuid or setgid program ever exists when the user is root" {
    install -d /root/project
    cd /root/project
    cp /bin/true old
    OWNER=root start_agent
    step 'cp /bin/true new'
    for act in 'chmod 4755 old' 'chmod 2755 old' 'chmod 6755 new' 'one-call create-setuid made'; do
        run step "$act"
        assert_equal "$(find . -type f \( -user root -perm -4000 -o -group root -perm -2000 \))" ""
    done
    stop_agent
    assert_equal "$(find . -type f -perm /6000)" ""
    assert_equal "$(stat -c %U old new | xargs)" "root root"
}

@test "an agent has no capability, no group of the user's, and gains nothing from setuid" {
    install -m 4755 /usr/bin/id setuid-id
    assert_equal "$(as_user ./setuid-id -u)" 0
    start_agent
    assert_equal "$(step './setuid-id -u')" "$ACCOUNT_UID"
    assert_equal "$(step 'grep -cE "^Cap(Prm|Eff|Amb):\s0{16}$" /proc/self/status')" 3
    refused step 'id -Gn | grep -wE "tester|crew|agentuser|root"'
}

# mock USER SOCKET: a server that the user can reach.
mock() {
    MOCKS+=("$(as "$1" sh -c "umask ${3:-077}; one-call listen $2")")
}

@test "the user's ssh-agent, Docker, D-Bus and X11 sockets are out of reach" {
    local runtime socket
    runtime=/run/user/$(id -u tester)
    install -d -o tester -m 700 "$runtime" /tmp/ssh-mock
    install -d -m 1777 /tmp/.X11-unix
    mock tester /tmp/ssh-mock/agent
    mock tester "$runtime/bus" 0
    mock tester /tmp/.X11-unix/X0 0
    mock root /run/docker.sock 007
    chgrp crew /run/docker.sock
    mkdir /run/dbus
    mock root /run/dbus/system_bus_socket 0
    start_agent
    for socket in /tmp/ssh-mock/agent "$runtime/bus" /run/docker.sock /tmp/.X11-unix/X0 \
        /run/dbus/system_bus_socket; do
        as_user one-call connect "$socket"
        refused step "one-call connect $socket"
    done
}

@test "the user's abstract sockets are out of reach, or the user is told that they are not" {
    mock tester @/tmp/.X11-unix/X0
    as outsider one-call connect @/tmp/.X11-unix/X0
    start_agent
    if printf '%s\n' 6.12 "$(uname -r)" | sort -CV && grep -qw landlock_restrict_self \
        <(sed 's/__[a-z0-9]*_sys_//' /proc/kallsyms); then
        refused step 'one-call connect @/tmp/.X11-unix/X0'
    else
        grep -qi abstract "$WORK/main.log"
    fi
}

@test "the user's processes cannot be signalled or read" {
    mock tester @process
    user_sh "kill -0 ${MOCKS[0]}; cat /proc/${MOCKS[0]}/environ >/dev/null"
    start_agent
    refused step "cat /proc/${MOCKS[0]}/environ"
    refused step "kill -0 $CLI_PID"
}

@test "an agent cannot type into the user's terminal" {
    assert_equal "$(one-call on-terminal one-call type text)" "queued 5"
    run as_user one-call on-terminal sh -c 'stat -L -c %d:%i /dev/stdin >outer
        agentuser run --method "$0" -- sh -c "stat -L -c %d:%i /dev/stdin >inner
            one-call type text"' "$METHOD"
    assert_output_has "queued 0"
    [[ -s inner && $(<inner) != "$(<outer)" ]]
}
