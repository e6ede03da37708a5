# What the tests of children and provenance share: a web server on the sandbox's loopback.
# shellcheck shell=bash disable=SC2034,SC2016,SC2028

PROFILE=$USER_HOME/family.ini
ONE=127.0.0.2:8081 TWO=127.0.0.2:8082
CURL='curl -fsS -m 10'

# profile LINE...
profile() {
    printf '%s\n' '[profile]' 'extends = default' "$@" >"$PROFILE"
}

is_listening() {
    [[ $(ss -Hltn "sport = $1") ]]
}

# The path /slow gets a line, and then nothing until the client's side closes.
setup() {
    local port
    common_setup
    echo 'read -r request
        while read -r field && [[ $field == *:* ]]; do :; done
        printf "HTTP/1.0 200 OK\r\n\r\nhello\n"
        [[ $request != */slow* ]] || { cat >/dev/null; touch "$1/cut"; }' >"$WORK/server"
    SERVERS=()
    for port in 8081 8082; do
        socat "TCP-LISTEN:$port,bind=127.0.0.2,reuseaddr,fork" "EXEC:bash $WORK/server $WORK" \
            2>/dev/null 3>&- &
        SERVERS+=($!)
        eventually is_listening $port
    done
}

teardown() {
    kill "${SERVERS[@]}"
    wait "${SERVERS[@]}" || true
    common_teardown
}
