#!/usr/bin/env bats
# The helper, started and spoken to as agentuser never would: see tests/tools/speak.c.
# shellcheck disable=SC2016 # scripts for other shells

load helpers

HELPER=/usr/local/libexec/agentuser/agentuser-helper
UUID=12345678-0000-4000-8000-000000000000
STORE=$USER_HOME/.local/state/agentuser/contexts/$UUID
PLAN=$STORE/plan
ENTER="agentuser run -q --context $UUID --"
# Others' files, in a directory that the user can see into.
FOREIGN=/home/foreign

setup() {
    common_setup
    user_sh 'mkdir -p "$1"; chmod 700 "$1"' "$STORE"
    mkdir $FOREIGN
    local owner
    for owner in root peer; do
        install -d -o $owner -m 755 $FOREIGN/$owner
        install -d -o $owner -m 700 $FOREIGN/$owner/closed
        echo secret | install -o $owner -m 600 /dev/stdin $FOREIGN/$owner/secret
        echo secret | install -o $owner -m 666 /dev/stdin $FOREIGN/$owner/closed/file
        echo public | install -o $owner -m 644 /dev/stdin $FOREIGN/$owner/public
    done
    remember --content --times $FOREIGN /root /home/peer
    plan
}

teardown() {
    common_teardown && assert_unchanged
}

# plan [LINE...]: a sound plan with a write zone and these lines. CONTEXT_LINE and OPTIONS replace
# the fields of those records.
plan() {
    printf '%s\n' 'agentuser-plan 1' "context ${CONTEXT_LINE:-$UUID $STORE %}" \
        "options ${OPTIONS:-60 0 1 0 1 1000000}" "zone write $PROJECT 0 test" "$@" |
        as_user tee "$PLAN" >/dev/null
}

# start [STEP...]: starts the plan, through $WRAPPER, and takes those steps of speak's.
start() {
    as_user speak spawn "${WRAPPER:-exec} $HELPER" parcel "$PLAN" ask start "$@" </dev/null
}

# An agent starts with no trace of how the helper was started, makes a file, and ends.
assert_runs() {
    run start run "$ENTER sh -c 'echo text >made; env; grep ^Sig /proc/self/status'" \
        ask end
    assert_status 0
    assert_output_has $'SigBlk:\t0000000000000000'
    assert_equal "$(stat -c '%U %a' made)" 'tester 644'
    assert_equal "$(tag_of made)" $UUID
    rm made
    assert_no_residue
}

# assert_refusal TEXT: after `run`.
assert_refusal() {
    assert_status 1
    assert_output_has "error "
    assert_output_has "$1"
    assert_output_lacks 'killed by'
    assert_no_residue
}

assert_no_start() {
    run start
    assert_refusal "$1"
}

@test "a plan's lasting home tells nothing of the names in a closed directory" {
    local home=$FOREIGN/root/closed name
    user_sh 'touch ~/file ~/missing'
    for name in file missing; do
        printf '%s\n' 'agentuser-plan 1' "context $UUID $STORE $home" 'options 60 0 1 0 1 1000000' \
            "home-at $USER_HOME" "zone write $home 4 test" "zone hide $USER_HOME 0 test" \
            "zone read $USER_HOME/$name 0 test" | as_user tee "$PLAN" >/dev/null
        assert_no_start "cannot mount $USER_HOME/$name: Permission denied"
    done
}

@test "a plan cannot put its home at or above root's own places" {
    local at
    user_sh 'mkdir -p ~/lasting/{closed/stage,agentuser}'
    for at in "$STATE" "${STATE%/*}"; do
        local lines=("home-at $at" "zone write $USER_HOME/lasting 4 test")
        [[ $at == "$STATE" ]] || lines+=("zone hide $at 0 test")
        CONTEXT_LINE="$UUID $STORE $USER_HOME/lasting" plan "${lines[@]}"
        assert_no_start "cannot mount $at: Invalid argument"
    done
}

@test "root copies no system file that others may not read, and shows them no mask" {
    user_sh 'echo secret >.env'
    plan "zone hide $PROJECT/.env 96 test"
    chmod o-r /etc/profile
    run start run "! $ENTER cat /etc/profile && $ENTER test -s .env -a -r .env &&
        ! find $STATE/live -name profile -o -name 'mask-*' 2>/dev/null | grep ." ask end
    chmod o+r /etc/profile
    assert_status 0
}

@test "a prepared helper that is kept waiting goes by PAM's rules as they are at the start" {
    local rules=$USER_HOME/rules
    as_user cp "$PAM_SERVICE" "$rules"
    ln -sf "$rules" "$PAM_SERVICE"
    run as_user speak spawn "exec $HELPER" tell prepare \
        run "sleep 1.5; echo 'account required pam_deny.so' >$rules" \
        parcel "$PLAN" ask start </dev/null
    cp --remove-destination "$SOURCE/packaging/agentuser.pam" "$PAM_SERVICE"
    assert_refusal 'PAM refused'
}

@test "run by hand, or with no standard input, the helper says what it is for" {
    local input
    for input in '</dev/null' '<&-' "<$PLAN" '< <(echo gc 0)'; do
        run user_sh "$HELPER --help $input"
        assert_status 125
        assert_output_has 'this is for agentuser to run'
    done
}

@test "the environment has no effect, and does not reach the agent" {
    user_sh 'mkdir ~/trap; printf "#!/bin/sh\ntouch /root/trapped\n" >~/trap/sh; chmod +x ~/trap/sh'
    local name variables=(LD_DEBUG=all "PLANTED=$(printf '%0100000d' 0)" "SUDO_UID=$(id -u peer)")
    for name in PATH HOME TMPDIR LD_{PRELOAD,AUDIT,LIBRARY_PATH} GCONV_PATH LOCPATH LC_ALL TZ \
        XDG_STATE_HOME; do
        variables+=("$name=$USER_HOME/trap")
    done
    WRAPPER="exec env ${variables[*]} LD_DEBUG_OUTPUT=/root/debug 2>/dev/null" assert_runs
    assert_output_lacks PLANTED
    assert_output_lacks "$USER_HOME/trap"
}

@test "an empty or an odd argument list has no effect" {
    WRAPPER='exec one-call without-argv' assert_runs
    WRAPPER='exec -a "%n%s/../sh"' assert_runs
}

@test "closed standard descriptors and inherited others have no effect" {
    WRAPPER='exec >&- 2>&-' assert_runs
    # The lock is free only once no process holds that descriptor.
    WRAPPER='exec 900>~/leak; flock 900; exec' start run 'flock -n ~/leak true'
}

@test "ignored and blocked signals and running timers have no effect" {
    WRAPPER='exec env --ignore-signal' assert_runs
    WRAPPER='exec env --block-signal' assert_runs
    WRAPPER='exec one-call with-timers' assert_runs
}

@test "a deleted working directory has no effect" {
    WRAPPER='mkdir ~/gone; cd ~/gone; rmdir ~/gone; exec' assert_runs
}

@test "the caller's umask does not shape root's files" {
    local mask
    for mask in 000 777; do
        rm -rf "${STATE:?}"/* /var/log/agentuser/*
        WRAPPER="umask $mask; exec" start \
            run "cd $STATE; stat -c %a lock ledgers accounts accounts/agent-* live live/agent-*{,/{home,keeper,usher,broker}} \
                /var/log/agentuser/$(id -u tester){,/*} | xargs" >"$WORK/modes"
        assert_equal "$(tail -n 1 "$WORK/modes")" '600 700 755 644 755 755 700 660 660 660 750 644'
    done
}

# ASan cannot start under a cap on a process's memory.
# bats test_tags=no-sanitize
@test "low soft limits do not hinder the helper" {
    WRAPPER='exec prlimit --nofile=32: --stack=262144: --fsize=4096: --cpu=1: --as=67108864:' \
        assert_runs
}

@test "low soft limits are the agent's, and do not make a PAM module fail" {
    echo 'echo "opened with $(ulimit -n)" >/tmp/session' >"$WORK/hook"
    sed -i /pam_limits/d "$PAM_SERVICE"
    echo "session optional pam_exec.so type=open_session seteuid /bin/sh $WORK/hook" >>"$PAM_SERVICE"
    run user_sh 'prlimit --nofile=32: speak spawn "exec prlimit --fsize=0: $1" parcel "$2" ask start \
        run "$3 sh -c \"ulimit -n; ulimit -f\""' $HELPER "$PLAN" "$ENTER"
    assert_output_has $'\n32\n0'
    assert_equal "$(</tmp/session)" 'opened with 256'
}

# ASan cannot start under a cap on a process's memory.
# bats test_tags=no-sanitize
@test "a hard limit that root cannot lift and cannot work under is refused by name" {
    local limit
    for limit in nofile=8 nofile=40 fsize=0 fsize=4096 stack=262144 as=33554432 data=4194304 cpu=1; do
        # Here root is as in a container.
        LEVEL=basic WRAPPER="exec prlimit --$limit" assert_no_start 'is too low (ulimit -H'
    done
}

@test "under no_new_privs the helper says why it cannot work" {
    WRAPPER='exec setpriv --no-new-privs' assert_no_start 'must be setuid root'
}

@test "a helper that still waits for its request is its caller's to count and to kill" {
    run as_user speak spawn "exec $HELPER" \
        run 'until [[ $(ps -o stat=,comm= $SPAWNED) == S*agentuser* ]]; do sleep 0.01; done
            [[ $(ps -o ruser= $SPAWNED) == tester ]]; kill -KILL $SPAWNED'
    assert_status 0
    assert_output_has 'killed by signal 9'
}

@test "a keeper takes no signal from its caller, by its pid or by its group" {
    WRAPPER='exec perl -e "setpgrp; exec @ARGV"' start \
        run 'for signal in STOP TSTP KILL TERM INT HUP; do
                kill -$signal $SPAWNED 2>/dev/null && exit 1
                kill -$signal -- -$SPAWNED 2>/dev/null && exit 1
            done; true' run "$ENTER true" ask end
}

@test "a helper that its caller has stopped holds no lock" {
    # Stops come as fast as they can, so that one lands at each stage up to the last that allows it.
    local round
    for round in {1..10}; do
        as_user speak spawn "exec $HELPER" parcel "$PLAN" tell start \
            run "for ((i = 0; i < $round * $round; i++)); do
                    kill -CONT \$SPAWNED && kill -STOP \$SPAWNED || break
                done 2>/dev/null
                agentuser run -q --method acl -- true; kill -CONT \$SPAWNED 2>/dev/null || true"
    done
}

@test "a caller that lets the keeper send nothing cannot outlast its ttl" {
    OPTIONS='2 0 1 0 1 1000000' plan
    start clog full tell sync \
        run "timeout 20 sh -c 'until agentuser log 2>&1 | grep -q expired; do sleep 0.1; done'"
}

@test "a context whose caller cannot be told that it is ready ends at once" {
    as_user speak spawn "exec $HELPER" clog full parcel "$PLAN" tell start \
        run "timeout 20 sh -c 'until agentuser log 2>&1 | grep -q \"the context is ready\" &&
            ! getent passwd agent-12345678; do sleep 0.1; done'"
}

@test "an unknown or malformed request is refused" {
    local request
    for request in format 'gc maybe' destroy end 'checkpoint name'; do
        run as_user speak spawn "exec $HELPER" ask "$request"
        assert_refusal 'no such request'
    done
    run as_user speak spawn "exec $HELPER" ask 'gc %zz'
    assert_refusal 'cannot read the request'
    run as_user speak spawn "exec $HELPER" ask 'destroy ../../../root'
    assert_refusal 'no such live context'
}

@test "a plan in anything but a sealed memory file is refused" {
    user_sh 'mkfifo ~/fifo'
    local way
    for way in '' "unsealed $PLAN" "open $PLAN" 'open /dev/zero' 'open /' "open $USER_HOME/fifo"; do
        # shellcheck disable=SC2086 # a step and its argument
        run as_user speak spawn "exec $HELPER" $way ask start
        assert_refusal 'cannot read the plan'
    done
}

@test "descriptors that are no channels to a broker approve nothing" {
    user_sh 'mkdir docs; echo old >docs/file; echo "verdict 1 1" >~/yes'
    plan "zone ask $PROJECT/docs 0 test"
    as_user speak spawn "exec $HELPER" parcel "$PLAN" open "$USER_HOME/yes" open /dev/zero ask start \
        run "$ENTER sh -c '! echo new >docs/file'" ask end
    assert_equal "$(<docs/file)" old
}

@test "an oversize plan is refused" {
    plan "$(seq -f "zone hide $PROJECT/%.0f 0 test" 1024)"
    assert_no_start 'more than 1024 zones'
    plan "$(seq -f 'no-undo %.0f' 257)"
    assert_no_start 'line 261'
    truncate -s 257M "$PLAN"
    assert_no_start 'too large'
}

@test "a plan that is cut short in any line is refused" {
    cp "$PLAN" "$WORK/whole"
    local size
    for ((size = 0; size < $(wc -c <"$WORK/whole"); size += 13)); do
        head -c $size "$WORK/whole" >"$PLAN"
        [[ $size == 0 || $(tail -c 1 "$PLAN") ]] || continue
        assert_no_start 'cannot read the plan'
    done
}

@test "a value out of range, an unclean path or an unknown record is refused, with its line" {
    local line
    for line in 'options -1 0 1 0 1 0' 'options 99999999999999999999 0 1 0 1 0' 'options 1 0 1 0 1 -1' \
        'caps -1 0 0 0 0 0' 'caps 0 0 9999999999 0 0 0' 'restrict 0 3' 'zone write /tmp 4096 test' \
        'zone all /tmp 0 test' 'uid 0' "context $UUID /root %" 'lend ../file' \
        "zone write "{relative,/tmp/../root,/tmp/,//tmp,/tmp/.,/tmp%00/x,%}" 0 test"; do
        plan "$line"
        assert_no_start 'line 5 is not valid'
    done
    for line in "../../etc/passwd $STORE %" "${UUID/1/A} $STORE %" "$UUID $STORE/.. %" "$UUID $STORE ~"; do
        CONTEXT_LINE=$line plan
        assert_no_start 'line 2 is not valid'
    done
    OPTIONS='9223372036854775807 0 1 0 1 0' plan
    assert_no_start longest-ttl
}

@test "a store that is another's, is open to others or lies behind a symlink is refused" {
    user_sh 'mkdir -m 755 ~/stores{,/open}; ln -s "$1" ~/stores/link' "$STORE"
    local store
    for store in /root /tmp; do
        CONTEXT_LINE="$UUID $store %" plan
        assert_no_start 'saved versions are kept in /'
    done
    for store in $FOREIGN/{root,peer}{,/closed,/public} "$USER_HOME"/stores/{open,link,missing}; do
        CONTEXT_LINE="$UUID $store %" plan
        assert_no_start "$store"
    done
}

@test "a journal that is a link to another's file, or a FIFO, is refused" {
    local make
    for make in "ln -s $FOREIGN/root/"{public,new} "ln $FOREIGN/peer/public" 'mkfifo -m 666'; do
        $make "$STORE/journal"
        assert_no_start 'cannot open the journal'
        rm "$STORE/journal"
    done
}

@test "a zone behind a closed directory or a symlink, or over the kernel's or our files, is refused" {
    user_sh 'ln -s "$1/root" ~/link' $FOREIGN
    local zone
    for zone in $FOREIGN/{root,peer}/closed/file "$USER_HOME"/link{,/public} / /proc/sys /dev/null \
        $STATE{,/accounts} /var/log/agentuser "$STORE"; do
        plan "zone write $zone 0 test"
        assert_no_start "$zone"
    done
}

# The agent tries all that the user may not do with others' files.
TRESPASS='cat public >/dev/null
    for act in "cat secret" "cat closed/file" "echo >>public" "touch new" "rm -f public" \
        "chmod 666 public" "mv closed opened"; do
        if sh -c "$act" 2>/dev/null; then echo "the agent could: $act"; exit 1; fi
    done'

@test "a zone, a home or a lent file of another's gives the agent no more than the user has" {
    local owner how kind top
    echo "$TRESPASS" >trespass
    for owner in root peer; do
        top=$FOREIGN/$owner
        for how in full:0 full:1 basic:1; do
            for kind in write protect; do
                CONTEXT_LINE="$UUID $STORE $top" OPTIONS="60 ${how#*:} 1 0 1 1000000" \
                    plan "zone $kind $top 0 test" "lend $top"{,/secret,/public,/closed,/closed/file}
                LEVEL=${how%:*} start run "$ENTER sh -ec 'cd; . $PROJECT/trespass'" ask end
            done
        done
    done
}

@test "a lent name that leads out of its zone lends nothing" {
    user_sh 'mkdir kept; echo mine >~/outside; ln ~/outside kept/hard; ln -s ~/outside kept/soft
        ln -s ~ kept/home; ln -s "$1/root/secret" kept/foreign' $FOREIGN
    plan "zone protect $PROJECT/kept 0 test" "lend $PROJECT/kept/"{hard,soft,home/outside,foreign} \
        "lend $USER_HOME/outside"
    start run "[[ \$(stat -c %U ~/outside $FOREIGN/root/secret | xargs) == 'tester root' ]]" \
        run "$ENTER sh -c '! echo new >>kept/hard && ! cat kept/foreign'" ask end
    assert_equal "$(<"$USER_HOME/outside")" mine
}

@test "a forged plan for a frozen context is checked like the first" {
    plan "zone write $FOREIGN/root/closed/file 0 test"
    mv "$PLAN" "$USER_HOME/forged"
    plan
    run start parcel "$USER_HOME/forged" ask rezone
    assert_refusal 'needs a freeze first'
    run start ask freeze parcel "$USER_HOME/forged" ask rezone
    assert_refusal "$FOREIGN/root/closed/file"
    run start ask 'enter 1'
    assert_refusal 'only root'
}

@test "the UUID of a live context is refused, and that context goes on" {
    local owner
    for owner in tester root; do
        OWNER=$owner start_agent
        CONTEXT_LINE="$CONTEXT $STORE %" plan
        run start
        assert_status 1
        assert_output_has "error the account $ACCOUNT"
        step true
        stop_agent
    done
    rm -r /root/.local
    remember --content --times $FOREIGN
}

@test "a user who takes the UUID of another's ended context does not hinder its revert" {
    install -d -o peer -g peer /home/peer/project
    cd /home/peer/project
    as peer agentuser run -q -- touch made
    CONTEXT_LINE="$(tag_of made) $STORE %" plan
    mkfifo -m 666 /tmp/hold
    start run 'read -r </tmp/hold' &
    exec 8>/tmp/hold
    assert_equal "$(as peer agentuser list --json | jq -r '.contexts[].state')" ended
    as peer agentuser revert --yes
    echo >&8
    wait $!
    [[ ! -e made ]]
    remember --content --times $FOREIGN
}

@test "a caller who may not run agents is refused whatever the plan says" {
    install -m 644 "$PLAN" /tmp/plan
    run as outsider speak spawn "exec $HELPER" parcel /tmp/plan ask start
    assert_refusal 'usermod -aG agentuser outsider'
}
