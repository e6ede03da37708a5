#!/usr/bin/env bats
# Accounts as the rest of the system sees them, and who may have one.

load helpers

teardown() {
    rm -f /etc/sudoers.d/tester
    common_teardown
}

@test "a live account shows in getent, ps and ls -l, and is gone afterwards" {
    sha256sum /etc/{passwd,group,shadow} >"$WORK/sums"
    start_agent --protect .
    assert_equal "$ACCOUNT" "agent-${CONTEXT:0:8}"
    local entry
    entry=$(as outsider getent passwd "$ACCOUNT")
    [[ $entry == "$ACCOUNT:!*:$ACCOUNT_UID:$ACCOUNT_UID:"*":$STATE/live/$ACCOUNT/home:"* ]]
    assert_equal "$(getent passwd "$ACCOUNT_UID")" "$entry"
    assert_equal "$(getent passwd | grep ^agent-)" "$entry"
    for key in "$ACCOUNT" "$ACCOUNT_UID"; do
        assert_equal "$(getent group "$key")" "$ACCOUNT:!*:$ACCOUNT_UID:"
    done
    assert_equal "$(getent group | grep ^agent-)" "$ACCOUNT:!*:$ACCOUNT_UID:"
    assert_equal "$(step 'touch file; whoami')" "$ACCOUNT"
    assert_equal "$(ps -o user:20= -p "$(pgrep -n -u "$ACCOUNT_UID")")" "$ACCOUNT"
    ls -l file >"$WORK/listing"
    grep " $ACCOUNT " "$WORK/listing"
    sha256sum --quiet -c "$WORK/sums"
    stop_agent
    refused getent passwd "$ACCOUNT" "$ACCOUNT_UID"
    refused getent group "$ACCOUNT" "$ACCOUNT_UID"
}

@test "programs that read /etc/passwd themselves find the account from inside" {
    agent_sh 'grep -q "^$USER:[^:]*:$(id -u):" /etc/passwd; grep -q "^$USER:" /etc/group'
}

@test "the NSS module imports nothing that prints or exits, and exports only its entry points" {
    local module=$SOURCE/build/lib/libnss_agentuser.so.2
    run nm -D --undefined-only "$module"
    assert_output_has pthread_mutex_lock
    refused grep -E ' _*(exit|abort|v?[fd]?printf|f?puts|fwrite|write|syslog)(_chk)?@' <<<"$output"
    assert_equal "$(nm -D --defined-only "$module" | grep -vc ' _nss_agentuser_')" 0
}

@test "consecutive contexts get different uids" {
    [[ $(agent -- id -u) != "$(agent -- id -u)" ]]
}

@test "a uid that another account or a subuid range has is passed over" {
    printf '[accounts]\nuid-range = 70600-70602\n' >"$CONFIG"
    cp /etc/passwd /etc/subuid "$WORK"
    echo 'taken:x:70600:70600::/:/bin/false' >>/etc/passwd
    echo 'peer:70601:1' >>/etc/subuid
    run agent -- id -u
    cp "$WORK"/{passwd,subuid} /etc
    assert_equal "$output" 70602
}

@test "no uid is given out while the subuid ranges cannot be read" {
    mv /etc/subuid "$WORK"
    mkdir /etc/subuid
    run agent -- true
    rmdir /etc/subuid
    mv "$WORK/subuid" /etc
    assert_status 125
    assert_output_has "cannot read /etc/subuid"
}

@test "an account never takes the name of one of the machine's users" {
    name=$(agent -- id -un)
    cp /etc/passwd "$WORK"
    echo "$name:x:5000:5000::/:/bin/false" >>/etc/passwd
    run agent --continue -- true
    cp "$WORK/passwd" /etc
    assert_status 125
    assert_output_has "has a user $name"
}

@test "a user outside the allowed groups is refused, and told how to get in" {
    cd /home/outsider
    run as outsider agentuser run -- echo started
    assert_status 125
    assert_output_has "usermod -aG agentuser outsider"
    refused grep -x started <<<"$output"
}

@test "root may run an agent, which is not root" {
    mkdir /root/project
    cd /root/project
    as root agentuser run -q -- sh -c 'id -u >uid'
    (($(<uid) >= 70000))
    assert_equal "$(stat -c %U uid)" root
}

@test "under sudo the agent works for, and within the rights of, the user who ran sudo" {
    echo 'tester ALL=(root) NOPASSWD: /usr/local/bin/agentuser' >/etc/sudoers.d/tester
    install -m 600 /etc/passwd closed
    as_user sudo -n agentuser run -q -- touch made
    assert_equal "$(stat -c %U made)" tester
    assert_equal "$(created_files)" "$PROJECT/made"
    refused as_user sudo -n agentuser run -q -- cat closed
    assert_equal "$(find "$USER_HOME" ! -user tester)" "$PROJECT/closed"
}

@test "SUDO_UID makes no ordinary user someone else" {
    cd /home/outsider
    run as outsider "SUDO_UID=$(id -u tester)" SUDO_USER=tester agentuser run -- true
    assert_status 125
}
