# What the system tests share. A test file starts with `load helpers`, and its tests run as root
# inside the sandbox of tests/run, in $PROJECT, with fresh homes.
#
# Users:  tester    the invoking user: may run agentuser, and is in the group crew
#         peer      may run agentuser too
#         outsider  may not
#
# A file with the line "# variants: auto acl basic no-undo" is run once for each that it names:
# `agent` and `start_agent` then use --method auto, --method acl, the basic level, or no warden.
# These two are --method auto with a trap on O_EXCL: "documents" has a private zone in the home, and
# with "no-fanotify" the warden makes each file itself.
# With @tmpfs or @overlay after a variant, the homes are on that file system: see homes.bash.
#
# A file with its own setup or teardown calls common_setup or common_teardown from it.
#
# bats runs a trap before each command, which costs more than most commands do. A helper that begins
# with `local - && set +T` spares what it calls, and a failure there is reported at its own line.
# shellcheck shell=bash disable=SC2034,SC2154 # the tests use these variables, and bats sets others

USER_HOME=/home/tester
PROJECT=$USER_HOME/project
STATE=/var/lib/agentuser
CONFIG=/etc/agentuser/agentuser.conf
PAM_SERVICE=/etc/pam.d/agentuser
USER_PATH=/usr/local/bin:/usr/bin:/bin
COMMAND_TIME_LIMIT=$((60 * ${PATIENCE:-1}))
# What Docker leaves to a container's root.
CONTAINER_CAPABILITIES=-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap
CONTAINER_CAPABILITIES+=,+net_bind_service,+net_raw,+sys_chroot,+mknod,+audit_write,+setfcap

METHOD=auto LEVEL=full UNDO=()
case ${VARIANT:-auto} in
acl) METHOD=acl ;;
basic) LEVEL=basic ;;
no-undo) METHOD=acl UNDO=(--no-undo) ;;
esac

# shellcheck source=tests/system/homes.bash
source "$SOURCE/tests/system/homes.bash"

setup() {
    common_setup
}

teardown() {
    common_teardown
}

common_setup() {
    local - && set +T
    if [[ ! -d /run/sandbox ]]; then
        echo "these tests replace /home: run them through tests/run" >&2
        return 1
    fi
    cd /
    empty_homes
    install -d -o tester -g tester $USER_HOME $PROJECT
    [[ ${VARIANT-} != documents ]] || install -d -o tester -g tester $USER_HOME/Documents
    install -d -o peer -g peer /home/peer
    install -d -o outsider -g outsider /home/outsider
    cd $PROJECT || return
    WORK=$(mktemp -d /run/sandbox/test.XXXXXX)
    cp /proc/self/mounts "$WORK/mounts"
    declare -gA AGENT_PID=() AGENT_IN=() AGENT_OUT=()
}

# Fails the test if anything of an agent's is left, and clears the way for the next test.
common_teardown() {
    local - && set +T
    local name record result=0
    [[ -n ${WORK-} ]] || return 1
    for name in "${!AGENT_PID[@]}"; do
        AGENT=$name stop_agent || true
    done
    cd /
    rm -rf /etc/agentuser
    install -D -m 644 "$SOURCE/packaging/agentuser.conf" $CONFIG
    install -m 644 "$SOURCE/packaging/agentuser.pam" $PAM_SERVICE
    assert_no_residue || result=1
    if ((result)); then
        for record in "$STATE"/accounts/agent-*; do
            [[ ! -e $record ]] || as root agentuser destroy "$(cut -d ' ' -f 3 "$record")" || true
        done
        as root agentuser gc || true
        find $STATE/{accounts,live,ledgers} -mindepth 1 -delete || true
        find /tmp /var/tmp /dev/shm -uid +69999 -delete || true
    fi
    return $result
}

# Acting as someone

# Sets the array BECOME to a command prefix that gives a user's ids and a clean environment.
become() {
    local home=/home/$1 limits=()
    [[ $1 != root ]] || home=/root
    [[ $LEVEL != basic ]] || limits=(--bounding-set "$CONTAINER_CAPABILITIES")
    BECOME=(setpriv "${limits[@]}" --reuid "$1" --regid "$1" --init-groups
        env -i "HOME=$home" "USER=$1" "LOGNAME=$1" "PATH=$USER_PATH" SHELL=/bin/bash LANG=C.UTF-8)
    [[ ${VARIANT-} != no-fanotify ]] || BECOME=(without-call fanotify_init "${BECOME[@]}")
}

# as USER [NAME=VALUE...] COMMAND...      Put LEVEL=basic before it to be in a plain container.
as() {
    become "$1"
    timeout --foreground -k 5 $COMMAND_TIME_LIMIT "${BECOME[@]}" "${@:2}" 3>&-
}

as_user() {
    local - && set +T
    as tester "$@"
}

# user_sh SCRIPT [ARGUMENT...]: the user runs a script, which stops at its first failure.
user_sh() {
    local - && set +T
    as_user bash -ec "$1" bash "${@:2}"
}

# agent [OPTION...] -- COMMAND...: a quiet `agentuser run` by the user, in this variant.
agent() {
    local - && set +T
    sink_homes_once
    as_user agentuser run --quiet --method $METHOD "${UNDO[@]}" "$@"
}

# agent_sh [OPTION...] SCRIPT: the same for a script, which stops at its first failure.
agent_sh() {
    local - && set +T
    agent "${@:1:$#-1}" -- bash -ec "${!#}"
}

# Whether `agent` gets the view of the homes. Only newer kernels have one of overlayfs, so there
# another user tries it, which leaves the tester's history and layers alone.
has_view() {
    [[ $METHOD == auto && $LEVEL == full ]] || return 1
    [[ ${HOMES-} != overlay ]] ||
        [[ $(mkdir -p /home/peer/try && chown peer: /home/peer/try && cd /home/peer/try &&
            as peer agentuser run -- true 2>&1) != *'gets ACL grants'* ]]
}

# Makes the current directory a git repository, with all that it holds in one commit.
make_repository() {
    user_sh 'git config --global user.name tester
        git config --global user.email tester@localhost
        git init -q -b main && git add -A && git commit -q --allow-empty -m first'
}

# copy_sources DIRECTORY: a real source tree, namely this project's.
copy_sources() {
    mkdir -p "$1"
    tar -C "$SOURCE" --exclude=./build --exclude=./.git -c . | tar -C "$1" --no-same-owner -x
}

# An agent in the background, in lock-step. Put AGENT=NAME before these to have more than one.

# start_agent [OPTION...]: returns once the agent runs. Sets ACCOUNT, ACCOUNT_UID, CONTEXT and
# CLI_PID. What agentuser itself says goes to $WORK/NAME.log ($WORK/main.log).
start_agent() {
    local - && set +T
    local name=${AGENT:-main} in out
    sink_homes_once
    rm -f "$WORK/$name".{in,out}
    mkfifo "$WORK/$name".{in,out}
    become "${OWNER:-tester}"
    (
        for in in "${AGENT_IN[@]}" "${AGENT_OUT[@]}"; do exec {in}>&-; done
        # shellcheck disable=SC2016 # for the agent's shell
        exec "${BECOME[@]}" agentuser run --method $METHOD "${UNDO[@]}" "$@" -- bash -c '
            while IFS= read -r -d "" script; do
                bash -ec "$script" </dev/null 2>&1
                printf "\0%s\0" $?
            done'
    ) <"$WORK/$name.in" >"$WORK/$name.out" 2>"$WORK/$name.log" 3>&- &
    CLI_PID=$!
    exec {in}>"$WORK/$name.in" {out}<"$WORK/$name.out"
    AGENT_PID[$name]=$CLI_PID AGENT_IN[$name]=$in AGENT_OUT[$name]=$out
    # shellcheck disable=SC2016
    step 'echo "$USER $(id -u) $AGENTUSER_CONTEXT"' >"$WORK/$name.who" || return
    read -r ACCOUNT ACCOUNT_UID CONTEXT <"$WORK/$name.who"
}

# warden_pid [PGREP-OPTION...]: while one context lives. The kernel cuts the name short.
warden_pid() {
    pgrep "$@" -x agentuser-warde
}

# step SCRIPT: the agent runs it. Gives its output and status, or 125 if the agent is gone.
step() {
    local name=${AGENT:-main} text code
    if (printf '%s\0' "$1" >&"${AGENT_IN[$name]}") &&
        IFS= read -r -d '' -t $COMMAND_TIME_LIMIT -u "${AGENT_OUT[$name]}" text &&
        read -r -d '' -t $COMMAND_TIME_LIMIT -u "${AGENT_OUT[$name]}" code; then
        printf %s "$text"
        return "$code"
    fi
    echo "the agent does not answer: $(cat "$WORK/$name.log")" >&2
    return 125
}

# Lets the agent finish, waits for agentuser, and gives its exit status.
stop_agent() {
    local - && set +T
    local name=${AGENT:-main} code=0
    local pid=${AGENT_PID[$name]} in=${AGENT_IN[$name]} out=${AGENT_OUT[$name]}
    unset "AGENT_PID[$name]" "AGENT_IN[$name]" "AGENT_OUT[$name]"
    exec {in}>&-
    eventually is_gone "$pid" || kill -KILL "$pid"
    wait "$pid" || code=$?
    exec {out}<&-
    cat "$WORK/$name.log" >&2
    return $code
}

# Assertions. Unlike `! COMMAND`, each of these does fail a test.

complain() {
    printf '%s\n' "$@" >&2
    return 1
}

# eventually COMMAND...: waits up to 20 seconds for something that happens in its own time.
eventually() {
    local deadline=$((SECONDS + 20 * ${PATIENCE:-1}))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || { "$@" || complain "never came true: $*"; return; }
        sleep 0.02
    done
}

is_gone() {
    local stat=''
    read -r stat 2>/dev/null <"/proc/${1:-0}/stat" || true
    [[ ${stat##*) } != [!Z]* ]]
}

# refused COMMAND...: it ran and failed. Failing to start it (124 and up) does not count.
refused() {
    local code=0
    "$@" || code=$?
    ((code > 0 && code < 124)) || complain "expected a refusal, got status $code: $*"
}

assert_equal() {
    [[ $1 == "$2" ]] || complain "got:      $1" "expected: $2"
}

# After `run`.
assert_status() {
    ((status == $1)) || complain "status $status, expected $1; output:" "$output"
}

assert_output_has() {
    [[ $output == *"$1"* ]] || complain "no '$1' in the output:" "$output"
}

assert_output_lacks() {
    [[ $output != *"$1"* ]] || complain "'$1' is in the output:" "$output"
}

# dump [--content] [--times] PATH...: a sorted line per name, with owner, mode, ACLs and xattrs.
dump() {
    dump-tree "$@"
}

# remember [OPTION...] PATH... takes a dump; assert_unchanged takes it again and compares.
remember() {
    sink_homes_once
    REMEMBERED=("$@")
    dump "$@" >"$WORK/remembered"
}

assert_unchanged() {
    dump "${REMEMBERED[@]}" | diff -u "$WORK/remembered" - >&2
}

# Lists what is left of any context: accounts, state, processes, mounts, files and ACL entries.
residue() {
    local -x LC_ALL=C # Each program starts sooner.
    local id='[7-9][0-9]{4}'
    getent passwd | grep '^agent-'
    find $STATE/{accounts,live,ledgers} -mindepth 1 -maxdepth 1 ! -name '.*' 2>/dev/null
    # shellcheck disable=SC2009 # pgrep takes no range of uids
    ps -e -o stat=,uid=,comm= | grep -E "^[^Z][^ ]* +($id |[0-9]+ agentuser)"
    # A mount of the machine's, under what the sandbox covers, goes when its directory is removed.
    diff "$WORK/mounts" /proc/self/mounts | grep '^[<>]' | grep -vE '^< [^ ]+ (/var)?/tmp/'
    dump /home /root /tmp /var/tmp /dev/shm /run/lock /run/user |
        grep -E " (owner=$id:|owner=[0-9]+:$id |(acl|default)=[^ ]*:$id:)"
    return 0
}

has_no_residue() {
    local - && set +T
    local found
    found=$(residue)
    [[ -z $found ]] || complain "residue:" "$found"
}

# A keeper may take a moment to exit after its last word. Nothing else may.
assert_no_residue() {
    local - && set +T
    local tries
    for ((tries = 0; tries < 100; tries++)); do
        pgrep -r R,S,D agentuser >/dev/null || break
        [[ -z $(ls $STATE/accounts) ]] || break
        sleep 0.02
    done
    has_no_residue
}

# What agentuser recorded

tag_of() {
    getfattr --absolute-names --only-values -n user.agentuser.id "$1"
}

# created_files [CONTEXT]: the sorted paths that `files` says were created.
created_files() {
    as_user agentuser files --json "$@" |
        jq -r '.files[] | select(.change == "created") | .path' | sort
}
