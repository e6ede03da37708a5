#!/usr/bin/env bats
# The administrator's two files: agentuser.conf and the PAM service.

load helpers

teardown() {
    rm -rf /var/lib/mock /run/pam-*
    usermod -p '!' -e '' tester
    common_teardown
}

configure() {
    printf '%s\n' "$@" >"$CONFIG"
}

# assert_no_run TEXT [OPTION...]: a run is refused with that text, and its command does not start.
assert_no_run() {
    run agent "${@:2}" -- touch ran </dev/null
    assert_status 125
    assert_output_has "$1"
    [[ ! -e ran ]]
}

@test "the shipped settings are the defaults, and the file may be missing" {
    sed -i -E '/^#hide/d; s/^#([a-z-]+ =)/\1/' "$CONFIG"
    grep -qx 'per-user = 256' "$CONFIG"
    agent -- true
    rm "$CONFIG"
    agent -- true
}

@test "an unknown key or a bad value is an error with file and line, and nothing runs" {
    local setting
    for setting in 'access|colour = red' 'access|authenticate = perhaps' 'access|no equals sign' \
        'accounts|uid-range = 9-1' 'accounts|uid-range = 0-100' 'accounts|per-user = many' \
        'accounts|longest-ttl = soon' 'paths|hide = relative'; do
        configure '# a comment' "[${setting%|*}]" "${setting#*|}"
        assert_no_run "$CONFIG:3"
    done
    configure '' '[acess]' 'users = tester'
    assert_no_run "$CONFIG:"
}

@test "a config with a BOM, CRLF, capitals and indentation reads as a clean one" {
    printf '\xef\xbb\xbf[Accounts]\r\n  Per-User = 3\r\n    UID-Range = 70700-70700\r\n' >"$CONFIG"
    assert_equal "$(agent -- id -u)" 70700
}

@test "a no-break space parts the words of a list" {
    configure '[access]' $'groups = wheel\xc2\xa0crew'
    agent -- true
}

@test "a config that others may write is refused" {
    chmod 666 "$CONFIG"
    assert_no_run "$CONFIG"
}

@test "users and groups say who may run" {
    configure '[access]' 'groups = crew' 'users = outsider'
    agent -- true
    cd /home/outsider
    as outsider agentuser run -- true
    cd /home/peer
    run as peer agentuser run -- true
    assert_status 125
}

@test "an always-hidden path stays hidden, whatever the user asks" {
    user_sh 'mkdir -p vault/inner; echo secret >vault/inner/file'
    agent -- cat vault/inner/file
    configure '[paths]' 'hide = /no/such/place' "hide = $PROJECT/vault"
    for LEVEL in full basic; do
        refused agent -- cat vault/inner/file
        for zone in vault vault/inner vault/inner/file; do
            run agent --read $zone -- cat vault/inner/file
            ((status != 0))
            assert_output_lacks secret
        done
    done
}

@test "per-user limits one user's live contexts, and not another's" {
    configure '[accounts]' 'per-user = 1'
    start_agent
    assert_no_run "limit per user"
    (cd /home/peer && as peer agentuser run -- true)
    stop_agent
    agent -- true
}

@test "a full uid range is a clear refusal" {
    configure '[accounts]' 'uid-range = 70700-70700'
    start_agent
    assert_no_run uid-range
}

@test "longest-ttl is the most that can be asked for, and the default" {
    configure '[accounts]' 'longest-ttl = 1h'
    assert_no_run longest-ttl --ttl 61m
    start_agent
    local left=$(($(cut -d ' ' -f 6 "$STATE/accounts/$ACCOUNT") - $(date +%s)))
    ((left > 3000 && left <= 3601))
}

# pam AUTH ACCOUNT SESSION: a module for each.
pam() {
    printf 'auth required %s\naccount required %s\nsession required %s\n' "$@" >"$PAM_SERVICE"
}

@test "PAM's account and session stacks can each refuse a run" {
    pam pam_deny.so pam_permit.so pam_permit.so
    agent -- true
    pam pam_permit.so pam_deny.so pam_permit.so
    assert_no_run PAM
    pam pam_permit.so pam_permit.so pam_deny.so
    assert_no_run PAM
}

@test "a PAM service that was changed falls back on other, like any service" {
    cp /etc/pam.d/other "$WORK/other"
    echo 'session required pam_deny.so' >/etc/pam.d/other
    run agent -- true
    local unchanged=$status
    sed -i '/^session/d' "$PAM_SERVICE"
    run agent -- true
    cp "$WORK/other" /etc/pam.d/other
    assert_equal "$unchanged" 0
    assert_output_has "PAM refused the session"
}

@test "PAM checks the invoking user, and opens and closes a session for the account" {
    printf '#!/bin/sh\necho "$PAM_SERVICE $PAM_TYPE $PAM_USER" >>/run/pam-log\n' >/run/pam-hook
    local hook='pam_exec.so seteuid /bin/sh /run/pam-hook'
    pam "$hook" "$hook" "$hook"
    start_agent
    stop_agent
    assert_equal "$(</run/pam-log)" "agentuser account tester
agentuser open_session $ACCOUNT
agentuser close_session $ACCOUNT"
}

@test "what a PAM session sets reaches the agent" {
    echo 'FROM_PAM DEFAULT=yes' >/run/pam-env
    echo '* hard nofile 321' >/run/pam-limits
    pam pam_deny.so pam_permit.so 'pam_env.so conffile=/run/pam-env readenv=0'
    echo 'session required pam_limits.so conf=/run/pam-limits' >>"$PAM_SERVICE"
    assert_equal "$(agent_sh 'echo $FROM_PAM $(ulimit -Hn)')" "yes 321"
}

@test "a user whose own account has expired cannot run an agent" {
    agent -- true
    usermod -e 2001-02-03 tester
    assert_no_run PAM
}

# with_password TEXT: runs an agent on a terminal, and types that at the prompt.
with_password() {
    : >"$WORK/screen"
    # shellcheck disable=SC2094 # the typist watches the screen
    { eventually grep -qi password "$WORK/screen" && echo "$1"; } |
        as_user script -qefc 'agentuser run -- touch ran' /dev/null >"$WORK/screen"
}

@test "with authenticate, a run needs the user's own password" {
    echo tester:right-word | chpasswd
    configure '[access]' 'authenticate = yes'
    sed -i '/^auth/s/$/ nodelay/' "$PAM_SERVICE"
    run with_password wrong-word
    assert_status 125
    [[ ! -e ran ]]
    with_password right-word
    [[ -e ran ]]
    refused grep right-word "$WORK/screen"
}
