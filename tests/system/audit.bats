# The audit trail, and agentuser log.
# shellcheck disable=SC2016 # scripts for other shells

load helpers

setup() {
    common_setup
    find /var/log/agentuser -mindepth 1 -delete
    TRAIL=/var/log/agentuser/$(id -u tester)/audit.log
}

# events [CONTEXT]: a line of event, subject and detail for each.
events() {
    as_user agentuser log --json "$@" | jq -r '"\(.event) \(.subject) \(.detail)"'
}

has_event() {
    events | grep -E -- "$1" || complain "no event like '$1' in:" "$(events)"
}

@test "a run's start, plan, grants, refusals and end are logged" {
    user_sh 'mkdir ~/docs; echo mine >~/docs/file'
    start_agent --method acl --protect "$USER_HOME/docs"
    refused step "rm $USER_HOME/docs/file"
    stop_agent
    has_event "^start $ACCOUNT uid=$ACCOUNT_UID .* program=bash$"
    has_event "^zone $USER_HOME/docs protect"
    has_event "^grant $PROJECT "
    has_event "^refuse $USER_HOME/docs/file "
    assert_equal "$(events | tail -n 1)" "end $ACCOUNT destroyed"
}

@test "a refused start is logged" {
    run as outsider agentuser run -- true
    assert_status 125
    assert_equal "$(as outsider agentuser log --json | jq -r '"\(.event) \(.subject)"')" \
        "refuse start"
}

@test "expiry, and an end by gc, are logged" {
    local account keeper
    account=$(as_user agentuser create -q --ttl 1s)
    eventually has_event "^end $account expired"
    assert_no_residue
    account=$(as_user agentuser create -q)
    keeper=$(one-call listener "$STATE/live/$account/keeper")
    kill -KILL "$keeper"
    eventually is_gone "$keeper"
    as_user agentuser gc
    has_event "^end $account orphaned"
}

@test "syslog gets the events as authpriv, and neither log gets a secret" {
    become tester
    mkdir "$WORK/dev"
    # A /dev of its own, since the sandbox shares the machine's.
    unshare --mount bash -ec 'mount -t tmpfs -o mode=755 dev "$1/dev"
        cp -a /dev/{null,zero,full,random,urandom,tty,fd} "$1/dev"
        mkdir "$1"/dev/{pts,shm}
        mount --bind "$1/dev" /dev
        timeout 60 socat -u UNIX-RECV:/dev/log "CREATE:$1/syslog" &
        trap "kill $!" EXIT
        timeout 20 sh -c "until test -S /dev/log; do sleep 0.02; done"
        "${@:2}"
        timeout 20 sh -c "until grep -q destroyed $1/syslog; do sleep 0.02; done"' bash "$WORK" \
        "${BECOME[@]}" agentuser run -q --env KEY=hunter2 -- /bin/true hunter2 3>&-
    grep -E '<86>[^<]* start agent-[^<]* program=true' "$WORK/syslog"
    grep -E '<86>[^<]* end agent-' "$WORK/syslog"
    agent -- KEY=hunter2 true || assert_equal $? 127
    refused grep hunter2 "$WORK/syslog" "$TRAIL"
}

@test "neither the user nor the agent can alter the trail" {
    local act
    start_agent
    cp "$TRAIL" "$WORK/before"
    for act in "echo >>$TRAIL" ": >$TRAIL" "rm -f $TRAIL" "touch $TRAIL.1" "chmod 666 $TRAIL"; do
        refused user_sh "$act"
        refused step "$act"
    done
    cmp -n "$(stat -c %s "$WORK/before")" "$WORK/before" "$TRAIL"
}

@test "a user sees only their own trail, and root sees all" {
    agent -- true
    (cd /home/peer && as peer agentuser run -q -- true)
    as_user cat "$TRAIL"
    refused as peer cat "$TRAIL"
    assert_equal "$(as peer agentuser log --json | jq .owner | uniq)" "$(id -u peer)"
    assert_equal "$(as root agentuser log --json | jq .owner | uniq)" "$(id -u tester peer)"
}

@test "log picks a context across rotated files, even when its store is gone" {
    local context
    agent --name first -- touch made
    context=$(tag_of made)
    mv "$TRAIL" "$TRAIL.10"
    agent -- true
    mv "$TRAIL" "$TRAIL.2"
    agent --context first -- id
    assert_equal "$(events | grep -o 'program=.*' | xargs)" "program=touch program=true program=id"
    assert_equal "$(events first | grep -c ^start)" 2
    rm -r "$USER_HOME/.local/state/agentuser"
    assert_equal "$(events "agent-${context:0:8}" | grep -c ^start)" 2
    refused as_user agentuser log "${context:0:9}0000-0"
}

@test "log follows across a rotation, and repeats nothing" {
    agent -- true
    become tester
    timeout 60 "${BECOME[@]}" agentuser log --follow >"$WORK/followed" 3>&- &
    local follower=$!
    eventually grep -q destroyed "$WORK/followed"
    agent -- id
    mv "$TRAIL" "$TRAIL.1"
    agent -- pwd
    as_user agentuser log >"$WORK/all"
    eventually cmp "$WORK/all" "$WORK/followed"
    kill $follower
    wait $follower || true
}

@test "damaged lines get a note, and unknown events are shown" {
    agent -- true
    printf 'agentuser-audit 1 5 %% novel thing more extra\n\0junk\nagentuser-audit 1 6' >>"$TRAIL"
    agent -- id
    run as_user agentuser log
    assert_status 0
    assert_output_has "thing: more"
    assert_output_has "program=id"
    assert_equal "$(grep -c 'is damaged' <<<"$output")" 2
}

@test "odd names stay text" {
    local name=$USER_HOME/$'a\n\e[2J'
    as_user mkdir "$name"
    agent --read "$name" -- true
    run as_user agentuser log
    assert_output_has 'a\n\x1b[2J: read'
    as_user agentuser log --json | jq -se --arg name "$name" 'any(.subject == $name)'
    refused grep $'\e' "$TRAIL"
}

@test "a run is refused if the trail cannot be written" {
    agent -- true
    rm "$TRAIL"
    mkdir "$TRAIL"
    run agent -- touch made
    rmdir "$TRAIL"
    assert_status 125
    assert_output_has "cannot write the audit trail"
    [[ ! -e made ]]
}
