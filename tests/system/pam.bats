#!/usr/bin/env bats
# Entering a live context by su, runuser and sudo, through the stacks that make install leaves.
# shellcheck disable=SC2016 # scripts for the agent's shell

load helpers

RULE=/etc/sudoers.d/agentuser-test
WAYS=(su su-l run sudo-i runuser-l runuser sudo root-su)
DIRECT_WAYS=(runuser sudo root-su)

setup() {
    common_setup
    ACCOUNT='' DOCS=$USER_HOME/docs
    user_sh 'mkdir ../docs && echo mine >../docs/old && echo secret >../secret && echo a >file'
    cp -a /etc/pam.d "$WORK/pam.d"
}

teardown() {
    rm -rf $RULE /etc/pam.d
    cp -a "$WORK/pam.d" /etc/pam.d
    [[ -z $ACCOUNT ]] || as_user agentuser destroy "$ACCOUNT"
    common_teardown
}

# create [OPTION...]: a context, and the shipped sudoers rule for it.
create() {
    ACCOUNT=$(as_user agentuser create --quiet --protect "$DOCS" "$@")
    CONTEXT=$(cut -d ' ' -f 3 "$STATE/accounts/$ACCOUNT")
    sed "s/agent-00000000/$ACCOUNT/; s/^username/tester/" \
        /usr/local/share/agentuser/sudoers.example >$RULE
}

# enter WAY SCRIPT
enter() {
    case $1 in
    su) as_user su "$ACCOUNT" -c "$2" ;;
    su-l) as_user su - "$ACCOUNT" -c "$2" ;;
    run) as_user agentuser run --context "$ACCOUNT" -- sh -c "$2" ;;
    sudo) as_user sudo -n -u "$ACCOUNT" sh -c "$2" ;;
    sudo-i) as_user sudo -n -i -u "$ACCOUNT" sh -c "$2" ;;
    runuser) as root /usr/sbin/runuser -u "$ACCOUNT" -- sh -c "$2" ;;
    runuser-l) as root /usr/sbin/runuser -l "$ACCOUNT" -c "$2" ;;
    root-su) as root su -s /bin/sh "$ACCOUNT" -c "$2" ;;
    esac
}

# A session that makes the file $DOCS/WAY, and stays until `release`.
hold() {
    [[ -p $WORK/hold ]] || { mkfifo "$WORK/hold" && exec {HOLD}<>"$WORK/hold"; }
    enter "$1" "touch $DOCS/$1; cat" <"$WORK/hold" >/dev/null 2>&1 {HOLD}>&- 3>&- &
    HELD+=($!)
    eventually test -e "$DOCS/$1"
}

release() {
    exec {HOLD}>&-
    wait "${HELD[@]}"
}

is_users() {
    [[ $(stat -c %U "$1") == tester ]]
}

nobody_enters() {
    local way
    for way in su sudo sudo-i runuser runuser-l root-su; do
        run enter $way 'echo I got in' </dev/null
        ((status != 0)) || complain "$way succeeded"
        assert_output_lacks "I got in"
    done
}

@test "by every way in, zones hold, and what is made is tagged, journaled and handed back" {
    local way
    as outsider cat "$USER_HOME/secret"
    create --env COLOUR=blue
    for way in "${WAYS[@]}"; do
        echo "by $way"
        assert_equal "$(enter "$way" 'whoami; printenv COLOUR AGENTUSER_CONTEXT')" \
            "$ACCOUNT"$'\n'blue$'\n'"$CONTEXT"
        enter "$way" "cat $DOCS/old && echo new >$DOCS/$way && echo again >>$DOCS/su"
        is_users "$DOCS/$way"
        assert_equal "$(tag_of "$DOCS/$way")" "$CONTEXT"
        refused enter "$way" "rm -f $DOCS/old || cat $USER_HOME/secret || echo x >>$DOCS/old"
    done
    assert_equal "$(created_files "$ACCOUNT")" "$(printf '%s\n' "${WAYS[@]/#/$DOCS/}" | sort)"
    assert_equal "$(cat "$DOCS/old")" mine
}

@test "the owner's su is inside the namespaces, whatever shell it asks for" {
    create
    local inside
    inside=$(enter run 'readlink /proc/self/ns/mnt')
    [[ $inside != "$(readlink /proc/self/ns/mnt)" ]]
    assert_equal "$(as_user su -s /bin/sh "$ACCOUNT" -c 'readlink /proc/self/ns/mnt')" "$inside"
    assert_equal "$(as_user su -m "$ACCOUNT" -c 'readlink /proc/self/ns/mnt')" "$inside"
    run enter su 'exit 7'
    assert_status 7
    assert_equal "$output" ""
}

@test "the shell has the context's environment, the caller's TERM, and a directory that it sees" {
    create
    assert_equal "$(as_user TOKEN=x TERM=vt52 su "$ACCOUNT" -c 'echo "$TOKEN $TERM"')" " vt52"
    assert_equal "$(cd "$DOCS" && enter su pwd)" "$DOCS"
    assert_equal "$(cd /tmp && enter su pwd)" "$PROJECT"
    assert_equal "$(enter su-l 'shopt -q login_shell && pwd')" "$USER_HOME"
}

@test "the shell gives the agent a terminal of its own, and keeps the caller's closed to it" {
    create
    run as_user script -qec "tty; su $ACCOUNT -c 'test -t 0 && stat -L -c owner=%U /dev/stdin'" /dev/null
    assert_output_has "owner=$ACCOUNT"
    hold su
    local shell
    shell=$(pgrep -u "$ACCOUNT" -x agentuser-shell)
    enter runuser 'readlink /proc/$$/fd/0'
    refused enter runuser "readlink /proc/$shell/fd/0"
    release
}

@test "a direct session says its level, gains no privilege, and can use git" {
    local way
    make_repository
    create
    for way in "${DIRECT_WAYS[@]}"; do
        run enter "$way" "grep NoNewPrivs /proc/self/status && touch \$TMPDIR/t \$HOME/h &&
            echo $way >>file && git commit -qam $way"
        assert_status 0
        # sudo asks modules for silence.
        [[ $way == sudo ]] || assert_output_has "basic level"
        assert_output_has $'NoNewPrivs:\t1'
        assert_equal "$(as_user git log -1 --format='%an %s')" "tester $way"
    done
}

@test "a direct session has the context's caps" {
    local way
    user_sh 'printf "[profile]\nextends = default\n[limits]\nprocesses = 77\n" >../capped.ini'
    create --profile "$USER_HOME/capped.ini"
    for way in "${DIRECT_WAYS[@]}"; do
        enter "$way" 'grep -E "^Max processes +77 +77 " /proc/self/limits'
    done
}

@test "a profile that forbids the basic level refuses direct sessions" {
    user_sh 'printf "[profile]\nextends = default\nallow-basic = no\n" >../strict.ini'
    create --profile "$USER_HOME/strict.ini"
    enter su true
    for way in "${DIRECT_WAYS[@]}"; do
        refused enter "$way" true
    done
}

@test "with several sessions at once, the last to leave hands back" {
    create
    hold su
    hold sudo
    hold run
    enter runuser "touch $DOCS/brief"
    refused is_users "$DOCS/brief"
    release
    is_users "$DOCS/brief"
    is_users "$DOCS/sudo"
}

@test "what the owner changes between sessions is theirs, and revert removes the rest" {
    create
    enter sudo "echo a >$DOCS/adopted; echo b >$DOCS/left"
    user_sh "echo mine >>$DOCS/adopted"
    enter runuser "echo more >>$DOCS/left"
    refused enter runuser "echo more >>$DOCS/adopted"
    refused enter su "rm -f $DOCS/adopted"
    as_user agentuser revert --yes "$ACCOUNT" -- "$DOCS/left"
    assert_equal "$(ls "$DOCS")" $'adopted\nold'
}

@test "after a direct session nothing claims that no file has changed" {
    local command
    create
    enter su true
    assert_equal "$(as_user agentuser files --json "$ACCOUNT" 2>&1 | jq .entered_unwatched)" false
    enter sudo 'echo b >>file'
    for command in destroy files diff 'revert --yes'; do
        run user_sh "agentuser $command $CONTEXT"
        assert_status 0
        assert_output_has 'edits and deletions may be missing'
        assert_output_has 'agentuser run --context'
        assert_output_lacks 'has no changes'
    done
    ACCOUNT=''
    assert_equal "$(as_user agentuser files --json "$CONTEXT" | jq .entered_unwatched)" true
}

@test "private, read and guarded files hold against a direct command" {
    make_repository
    user_sh 'mkdir ../mail ../shelf && echo x | tee ../mail/old ../shelf/old && chmod 666 ../*/old'
    as outsider sh -c "cat ../mail/old && echo y >>../shelf/old"
    create --private "$USER_HOME/mail" --read "$USER_HOME/shelf"
    enter runuser 'echo new >../mail/new && cat ../mail/new ../shelf/old'
    refused enter runuser 'cat ../mail/old'
    refused enter runuser 'echo z >>../shelf/old'
    refused enter runuser 'touch .git/hooks/new || mv .git/hooks .git/other || mv .git moved'
    enter su 'echo more >>../mail/new'
    refused enter su 'cat ../mail/old'
}

@test "a context that run started can be entered, and its view is closed to a direct command" {
    start_agent
    enter su 'echo b >>file'
    refused enter runuser "cat $PROJECT/file"
    step 'echo c >>file'
    stop_agent
    assert_equal "$(cat file)" $'a\nb\nc'
}

@test "su is direct once the account's shell is in /etc/shells" {
    create
    cp /etc/shells "$WORK/shells"
    getent passwd "$ACCOUNT" | cut -d : -f 7 >>/etc/shells
    run as_user su -s /bin/sh "$ACCOUNT" -c "cat $USER_HOME/secret"
    cp "$WORK/shells" /etc/shells
    assert_output_has "basic level"
    assert_output_has "Permission denied"
}

@test "a killed session is closed for it" {
    create
    hold su
    refused is_users "$DOCS/su"
    local shell
    shell=$(pgrep -u "$ACCOUNT" -x agentuser-shell)
    kill -KILL "$(($(ps -o ppid= -p "$shell")))" "$shell"
    release || true
    eventually is_users "$DOCS/su"
    assert_equal "$(tag_of "$DOCS/su")" "$CONTEXT"
    enter su "echo more >>$DOCS/su"
}

@test "destroy ends the sessions, and nobody enters an ended account" {
    create
    hold su
    hold runuser
    as_user agentuser destroy "$ACCOUNT"
    release || true
    is_users "$DOCS/runuser"
    nobody_enters
    refused pamtester su "$ACCOUNT" acct_mgmt
}

@test "nobody enters an expired account, even before its keeper has noticed" {
    create
    pamtester su "$ACCOUNT" acct_mgmt
    sed -i 's/ [0-9]*$/ 1/' "$STATE/accounts/$ACCOUNT"
    run pamtester su "$ACCOUNT" acct_mgmt
    assert_output_has "has expired"
    nobody_enters
}

@test "nobody enters an account whose keeper has died" {
    create
    enter runuser true
    local keeper
    keeper=$(one-call listener "$STATE/live/$ACCOUNT/keeper")
    kill -KILL "$keeper"
    eventually is_gone "$keeper"
    nobody_enters
    assert_output_has "agentuser gc"
}

@test "only the owner is let in, only by su, and PAM_RUSER counts for nothing" {
    create
    as_user pamtester su "$ACCOUNT" authenticate acct_mgmt
    refused as peer su "$ACCOUNT" -c true </dev/null
    refused as peer sudo -n -u "$ACCOUNT" true
    refused as peer pamtester -I ruser=tester su "$ACCOUNT" authenticate </dev/null
    printf '@include common-%s\n' auth account session >/etc/pam.d/remote-login
    refused as_user pamtester remote-login "$ACCOUNT" authenticate </dev/null
    pamtester remote-login tester acct_mgmt open_session
    refused pamtester remote-login "$ACCOUNT" acct_mgmt
    refused pamtester remote-login "$ACCOUNT" open_session
    echo 'auth required pam_agentuser.so services=other,chosen' >/etc/pam.d/chosen
    as_user pamtester chosen "$ACCOUNT" authenticate
    refused pamtester chosen "$ACCOUNT" authenticate
}

@test "a person whose name is an account's too is not opened to that account's owner" {
    create
    cp /etc/passwd "$WORK/passwd"
    echo "$ACCOUNT:*:4242:4242::/:/bin/sh" >>/etc/passwd
    run as_user su "$ACCOUNT" -c 'echo I got in' </dev/null
    local by_root
    by_root=$(enter runuser 'id -u') || true
    cp "$WORK/passwd" /etc/passwd
    assert_output_lacks "I got in"
    assert_equal "$by_root" 4242
}

@test "a damaged state directory locks nobody out" {
    echo peer:letmein | chpasswd
    mount -t tmpfs damaged "$STATE"
    echo rubbish >"$STATE/accounts"
    run as_user sh -c 'echo letmein | su peer -c whoami'
    local by_root
    by_root=$(runuser -u peer whoami && sudo -u peer whoami) || true
    umount "$STATE"
    usermod -p '!' peer
    assert_status 0
    assert_output_has peer
    assert_equal "$by_root" $'peer\npeer'
}

@test "modules after ours, as pam_systemd is, run for people and not for agents" {
    create
    local stack
    for stack in common-session runuser-l; do
        grep -m 1 -E '^[^#]*pam_(systemd|agentuser)' /etc/pam.d/$stack | refused grep systemd
    done
    echo "session optional pam_exec.so /usr/bin/touch $WORK/ran" >>/etc/pam.d/common-session
    enter root-su true
    [[ ! -e $WORK/ran ]]
    su peer -c true
    [[ -e $WORK/ran ]]
}

@test "the keeper's own PAM service may include the common stacks" {
    printf '@include common-%s\n' auth account session-noninteractive >"$PAM_SERVICE"
    agent -- true
}

@test "the module exports only its hooks, and can neither exit nor print" {
    local module=$SOURCE/build/lib/pam_agentuser.so
    assert_equal "$(nm -D --defined-only "$module" | grep -vc ' pam_sm_')" 0
    run nm -D --undefined-only "$module"
    assert_output_has pam_get_item
    refused grep -E ' (_?exit|abort|stderr|stdout|perror|puts)(@|$)' <<<"$output"
}

@test "uninstall leaves /etc/pam.d as it was before the install" {
    make -s -C "$SOURCE" uninstall
    refused grep -r agentuser /etc/pam.d
    remember --content /etc/pam.d
    make -s -C "$SOURCE" install
    make -s -C "$SOURCE" install
    assert_equal "$(cat /etc/pam.d/{common-auth,runuser} | grep -c pam_agentuser)" 2
    make -s -C "$SOURCE" uninstall
    run assert_unchanged
    make -s -C "$SOURCE" install
    assert_status 0
}
