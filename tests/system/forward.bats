#!/usr/bin/env bats
# Forwarded ports and sockets: real PostgreSQL, and servers of the tests' own.
# shellcheck disable=SC2016,SC2088 # scripts and paths are for other programs to expand

load helpers
load servers

CLUSTER=/var/lib/test-postgresql
SOCKET=/run/postgresql/.s.PGSQL.5432
# Tells each client its uid, and then echoes.
SERVER='import socket, socketserver, sys
class Echo(socketserver.StreamRequestHandler):
    def handle(self):
        peer = self.request.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        self.wfile.write(b"%d\n" % int.from_bytes(peer[4:8], sys.byteorder))
        while piece := self.request.recv(65536):
            self.wfile.write(piece)
for path in sys.argv[1:]:
    server = socketserver.ThreadingUnixStreamServer(path, Echo)
    __import__("threading").Thread(target=server.serve_forever).start()'

postgres() {
    local programs=(/usr/lib/postgresql/*/bin)
    # The server must not hold a background agent's input open.
    python3 -c 'import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:], cwd="/"))' \
        setpriv --reuid postgres --regid postgres --clear-groups "${programs[-1]}/$1" "${@:2}" >/dev/null
}

setup_file() {
    install_server postgresql
    getent passwd postgres || useradd -l -r -U postgres
    install -d -o postgres $CLUSTER ${SOCKET%/*}
    postgres initdb --no-sync --locale C --auth-local peer --auth-host trust $CLUSTER
    postgres pg_ctl -D $CLUSTER -l $CLUSTER/log -o '-F -h 127.0.0.1' start
    postgres psql -c 'create role tester login' -c 'create database tester owner tester'
}

teardown_file() {
    postgres pg_ctl -D $CLUSTER -m immediate stop
    rm -r $CLUSTER
}

setup() {
    common_setup
    SERVERS=()
    SOCKETS=/tmp/test-sockets
    install -d -m 700 -o tester $SOCKETS /srv/test-sockets
    ME=$(id -u tester)
}

teardown() {
    [[ ! ${SERVERS[*]} ]] || kill "${SERVERS[@]}"
    rm -rf /run/test-e.sock /tmp/mysql.sock {/tmp,/srv}/test-sockets
    common_teardown
}

# serve PATH...: sockets that only the user can connect to.
serve() {
    python3 -c "$SERVER" "$@" 3>&- &
    SERVERS+=($!)
    eventually test -S "${!#}"
    chown tester "$@"
    chmod 600 "$@"
}

profile() {
    user_sh 'mkdir -p ~/.config/agentuser/profiles
        printf "%s\n" "[profile]" "extends = default" "[services]" "$@" >~/.config/agentuser/profiles/db.ini' "$@"
}

@test "plain psql logs in as the user by peer authentication, only when the socket is forwarded" {
    run agent -- psql -U tester -c 'select 1'
    assert_output_has 'Peer authentication failed'
    for net in all none; do
        run agent --net $net --forward "/var$SOCKET" -- psql -Atc 'select current_user, inet_server_port()'
        assert_equal "$output" 'tester|'
    done
    as_user agentuser log | grep -q "service.*forward $SOCKET"
}

@test "a forwarded port is reached with no network, and no other is" {
    socat TCP-LISTEN:5433,bind=127.0.0.1,reuseaddr,fork 'EXEC:echo other' 3>&- &
    SERVERS+=($!)
    eventually socat -u TCP:127.0.0.1:5433 -
    refused agent --net none -- psql -h 127.0.0.1 -U tester -c 'select 1'
    run agent_sh --net none --forward 5432 'psql -h localhost -Atc "select current_user, inet_server_port()"
        socat -u TCP:127.0.0.1:5433 - 2>/dev/null || echo closed'
    assert_equal "$output" $'tester|5432\nclosed'
    run as_user agentuser run --net none --forward 5434 -- socat -u TCP:127.0.0.1:5434 -
    assert_output_has 'forward 5434: cannot connect to it: Connection refused'
}

@test "with only a database's port, the start names the socket that its client would use" {
    run as_user agentuser run --forward 5432 -- true
    [[ ${lines[0]} == *'psql without -h'*"--forward $SOCKET)" ]]
    assert_equal "$(agent --forward 5432 --forward $SOCKET -- psql -Atc 'select current_user')" tester
    serve "$SOCKETS/.s.PGSQL.5433"
    run as_user PGHOST="$SOCKETS" agentuser run --forward 5433 -- printenv PGUSER
    [[ ${lines[0]} == *"--forward $SOCKETS/.s.PGSQL.5433)" && ${lines[1]} == tester ]]
    serve /tmp/mysql.sock
    run as_user agentuser run --forward 3306 -- true
    assert_output_has '--forward /tmp/mysql.sock)'
    profile "deny = forward $SOCKET"
    for line in "agentuser run --forward /var$SOCKET" 'PGHOST=localhost agentuser run' 'agentuser run -p db'; do
        run user_sh "$line --forward 5432 --forward 5434 -- true"
        assert_status 0
        assert_output_lacks 'without -h'
    done
}

@test "the database can restart during the run, and a resumed context has it again" {
    start_agent --forward $SOCKET
    postgres pg_ctl -D $CLUSTER -l $CLUSTER/log -m fast restart
    assert_equal "$(step 'psql -Atc "select current_user"')" tester
    stop_agent
    assert_equal "$(agent --continue -- psql -Atc 'select current_user')" tester
}

@test "a socket is at its own path wherever it lies, and its server sees the user" {
    user_sh 'mkdir -p ~/hidden/deep'
    local paths=("$PROJECT/a.sock" "$USER_HOME"/{b,'hidden/deep/c c'}.sock "$SOCKETS/d.sock" /run/test-e.sock
        /srv/test-sockets/f.sock)
    local path options=() home
    serve "${paths[@]}"
    for path in "${paths[@]}"; do
        options+=(--forward "$path")
    done
    for home in default claude; do
        run agent -p $home "${options[@]}" -- sh -c 'for path; do socat - "UNIX:$path" </dev/null; done' - "${paths[@]}"
        assert_equal "${lines[*]}" "$ME $ME $ME $ME $ME $ME"
    done
    agent_sh --forward ./a.sock 'head -c 3000000 /dev/urandom >/tmp/big
        socat -t 9 - UNIX:a.sock </tmp/big | tail -n +2 | cmp - /tmp/big'
    refused agent -p claude -- test -e "${paths[1]}"
    [[ -S a.sock ]]
}

@test "forwarding the likes of Docker's socket warns, even when quiet" {
    serve "$SOCKETS"/{docker,podman,mine,db}.sock
    for name in docker podman mine; do
        run as_user DOCKER_HOST="unix://$SOCKETS/mine.sock" agentuser run -q --forward "$SOCKETS/$name.sock" -- echo started
        [[ ${lines[0]} == *"$name.sock gives away the machine"* && ${lines[1]} == started ]]
    done
    run as_user agentuser run --dry-run --forward "$SOCKETS/docker.sock"
    assert_output_has 'gives away the machine'
    assert_equal "$(agent --forward "$SOCKETS/db.sock" -- true 2>&1)" ''
}

@test "with ask, a connection waits for a yes" {
    serve "$SOCKETS/db.sock"
    profile "ask = forward $SOCKETS/db.sock" 'ask = forward 5432'
    run agent -p db -- true
    assert_output_has 'you will not be asked about port 5432'
    start_agent -p db --net none
    as_user agentuser approve "$CONTEXT" --wait --json --answer no >"$WORK/asked" &
    refused step 'psql -h localhost -c "select 1"'
    wait $!
    grep -q 'forward 5432' "$WORK/asked"
    as_user agentuser approve "$CONTEXT" --wait --answer always &
    assert_equal "$(step "socat -t 9 - UNIX:$SOCKETS/db.sock </dev/null")" "$ME"
    wait $!
    assert_equal "$(agent_sh -p db --net none "socat -t 9 - UNIX:$SOCKETS/db.sock </dev/null")" "$ME"
}

@test "a sensitive read cuts each forward that the narrowed list leaves out" {
    user_sh 'mkdir data; echo secret >data/a'
    serve "$SOCKETS/db.sock"
    profile "allow = forward $SOCKETS/db.sock" 'allow = forward 5432' "deny = forward $SOCKET" \
        '[paths]' 'sensitive = data' '[network]' 'after-sensitive = localhost:5432'
    run as_user agentuser run -p db -- bash -c 'coproc socat - "UNIX:$1" 2>/dev/null
        exec 7<&"${COPROC[0]}"; head -1 <&7; cat data/a; cat <&7
        socat - "UNIX:$1" </dev/null 2>/dev/null; psql -h localhost -Atc "select 1"' - "$SOCKETS/db.sock"
    assert_equal "${lines[*]:0:3}" "$ME secret 1"
    assert_output_has 'db.sock was closed when the network narrowed'
}

@test "a child has its parent's forwards, and can add none" {
    run agent_sh --forward $SOCKET --forward 5432 'agentuser run -q --net none --forward 5432 -- sh -c "
        psql -Atc \"select 1\"; psql -h localhost -Atc \"select 2\""
        agentuser run -q --forward 5433 -- true'
    assert_equal "${lines[*]:0:2}" '1 2'
    assert_output_has 'the parent context does not have that'
}

@test "what cannot be forwarded is an error with a remedy, or a notice in a profile" {
    serve "$SOCKETS"/{db,roots}.sock
    chown root "$SOCKETS/roots.sock"
    user_sh 'ln -s "$1" link; touch file' "$SOCKETS/db.sock"
    while read -r address message; do
        run agent --net none --forward "$address" -- true </dev/null
        assert_status 125
        assert_output_has "$message"
    done <<END
0 is not one port
65536 is not one port
localhost:5432 is not one port
* is not one port
80 only root can listen
./missing start its server first
./file is not a socket
${SOCKET%/*} such as $SOCKET
./link an agent can replace the symlink
$SOCKETS/roots.sock you may not connect
END
    profile 'allow = forward ~/missing'
    run as_user agentuser run -p db -- true
    assert_status 0
    assert_output_has 'skipped a forward'
}

@test "explain names the rule, and the administrator can forbid a forward however it is spelt" {
    profile 'allow = forward 5432' "ask = forward /var$SOCKET"
    run as_user agentuser explain -p db --service "forward $SOCKET"
    assert_output_has db.ini:5
    printf '%s\n' '[services]' 'deny = forward 5432' "deny = forward ${SOCKET%/*}" >>"$CONFIG"
    for address in 05432 "/var$SOCKET"; do
        run agent --forward "$address" -- true
        assert_output_has 'the administrator forbids'
    done
}
