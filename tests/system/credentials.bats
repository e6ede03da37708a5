#!/usr/bin/env bats
# Credentials: real curl in a context, against an API over TLS on the sandbox's loopback.
# shellcheck disable=SC2016,SC2088 # scripts and paths are for other programs to expand

load helpers

KEY=sk-real-0f9e8d7c6b5a49382716
API=/run/test-api
# For an agent's script: call PATH [OPTION...]
CALL='call() { curl -sS -m 20 -H "Authorization: Bearer $API_KEY" "${@:2}" "$API_URL$1"; }; '

setup_file() {
    local name
    install -d $API
    for name in server stranger; do
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$name \
            -addext subjectAltName=IP:127.0.0.1,DNS:api.test -keyout $API/$name.key -out $API/$name.crt 2>/dev/null
    done
    chmod 644 $API/*.crt
    node "$BATS_TEST_DIRNAME/api-server.js" $API >$API/log 2>&1 3>&- &
    export SERVER=$!
    eventually test -s $API/ports
    read -r PORT PROXY_PORT <$API/ports
    export PORT PROXY_PORT
}

teardown_file() {
    kill "$SERVER"
    rm -r $API
}

setup() {
    common_setup
    : >$API/seen
    LINE="API_KEY url=https://127.0.0.1:$PORT/v1 base=API_URL ca=$API/server.crt"
    profile "allow = $LINE"
}

profile() {
    user_sh 'mkdir -p ~/.config/agentuser/profiles
        printf "%s\n" "[profile]" "extends = default" "[credentials]" "$@" \
            >~/.config/agentuser/profiles/api.ini' "$@"
}

# with_key [OPTION...] SCRIPT. The user's environment has the key, and $ALSO.
with_key() {
    as_user API_KEY=$KEY ${ALSO:+"$ALSO"} agentuser run --quiet --profile api "${@:1:$#-1}" -- \
        bash -ec "$CALL${!#}"
}

seen() {
    jq -r "$1 // empty" $API/seen
}

@test "the host gets the key in the placeholder's header alone, also with no network" {
    run with_key --net none 'call "/a?k=$API_KEY" -H "Host: other" -H "X-Other: $API_KEY"
        curl -sS -H "x-api-key: $API_KEY" "$API_URL/b"'
    assert_equal "$output" finefine
    assert_equal "$(seen '.headers.authorization')" "Bearer $KEY"
    assert_equal "$(seen '.headers["x-api-key"]')" "$KEY"
    assert_equal "$(seen .headers.host | uniq)" "127.0.0.1:$PORT"
    assert_equal "$(grep -o $KEY $API/seen | wc -l)" 2
}

@test "the key is nowhere in the context, the store, the audit trail or the plan" {
    ALSO="COPY=x$KEY" with_key --env API_KEY --env COPY 'call /a; env >found
        cat /proc/*/environ /proc/*/cmdline >>found 2>/dev/null || true
        grep -rah "" ~ /tmp >>found || true'
    grep -aq API_KEY=agentuser- found
    grep -rq 'broker-allow.*API_KEY' /var/log/agentuser
    as_user API_KEY=$KEY agentuser run --dry-run --profile api >plan
    grep -q API_KEY plan
    refused grep -ra $KEY /home "$STATE" /var/log/agentuser
}

@test "a key that the host echoes is masked in headers, across chunks and when compressed" {
    run curl -sS --cacert $API/server.crt -H "Authorization: $KEY" "https://127.0.0.1:$PORT/v1/echo"
    assert_equal "$output" $KEY
    run with_key 'call /echo -D - | tr -d "\r" | grep Bearer; call /gzip'
    local masked="Bearer ${KEY//?/*}"
    assert_equal "$output" "x-echo: $masked"$'\n'"$masked"$'\n'"$masked"
}

@test "bodies stream both ways, connections are kept, and hanging up cancels" {
    with_key 'head -c 3000000 /dev/urandom >/tmp/big
        call /mirror -T - </tmp/big | cmp - /tmp/big
        call /mirror --data-binary @/tmp/big | cmp - /tmp/big
        call /events -N | { read -r first; call /release; grep -q last; test "$first" = "data: first"; }
        test "$(call /kept -w "%{num_connects}" "$API_URL/kept")" = fine1fine0
        call /a -I | grep -q "^HTTP/1.1 200"
        call /events -N -m 0.5 || true
        for _ in {1..200}; do grep -q early '$API'/seen && exit; sleep 0.05; done; exit 1'
    assert_equal "$(seen 'select(.url == "/v1/kept").port' | uniq | wc -l)" 1
}

@test "other paths, TRACE, WebSockets and requests without the placeholder never reach the host" {
    run with_key 'status() { call "$@" -o /dev/null -w "%{http_code} " --path-as-is; }
        status /moved; status /../x; status /%2e%2e%2fx; status 0; status /a -X TRACE
        status /a -H "Upgrade: websocket"; API_KEY=wrong status /a; API_KEY="pad$API_KEY" status /a
        status /a -X "no method"'
    assert_equal "$output" '307 403 403 403 403 426 401 401 400 '
    assert_equal "$(seen .url)" /v1/moved
}

@test "a certificate from another authority or for another name gets no key" {
    local line
    for line in "${LINE/server.crt/stranger.crt}" "${LINE% *}" "${LINE/127.0.0.1/localhost}"; do
        profile "allow = $line"
        run with_key 'call /a -w "%{http_code}"'
        assert_output_has certificate
        assert_output_has 502
    done
    assert_equal "$(seen .url)" ''
}

@test "the user's own authorities are trusted, unless the agent could write them or ca= names others" {
    local name
    profile "allow = ${LINE% *}"
    for name in SSL_CERT_FILE CURL_CA_BUNDLE; do
        assert_equal "$(ALSO=$name=$API/server.crt with_key 'call /a')" fine
    done
    as_user cp $API/server.crt .
    ALSO=SSL_CERT_FILE=server.crt run with_key 'call /b'
    assert_output_has 'where an agent can write'
    profile "allow = ${LINE/server.crt/stranger.crt}"
    ALSO=SSL_CERT_FILE=$API/server.crt run with_key 'call /b'
    assert_output_has certificate
    assert_equal "$(seen .url | uniq)" /v1/a
}

@test "an offer of h2c is ignored" {
    assert_equal "$(with_key 'call /mirror --http2 -d body')" body
    assert_equal "$(seen '.headers | .upgrade // .["http2-settings"]')" ''
}

@test "a client that closes its sending side is answered, and one that closes both cancels" {
    run with_key 'port=${API_URL##*:}
        printf "GET /v1/%s HTTP/1.1\r\nx-api-key: $API_KEY\r\n\r\n" slow a |
            socat -t 9 - TCP:127.0.0.1:${port%/*} | tr -d "\r" | grep -E "200|late|fine"
        call /never -m 0.2 2>/dev/null || true
        for _ in {1..200}; do grep -q unanswered '$API'/seen && exit; sleep 0.05; done; exit 1'
    assert_status 0
    assert_equal "${lines[*]}" 'HTTP/1.1 200 OK late HTTP/1.1 200 OK fine'
}

@test "a request that a stale connection lost is sent again, but not one that the host has read" {
    cat >client.py <<'END'
import http.client, os, sys
link = http.client.HTTPConnection(os.environ["API_URL"].split("/")[2])
for path, body in ("/v1/stale/" + sys.argv[1], b""), ("/v1/mirror", os.urandom(int(sys.argv[2]))):
    link.request("POST", path, body, {"x-api-key": os.environ["API_KEY"]})
    answer = link.getresponse().read()
    print(answer == (body or b"fine") or answer[:200])
END
    assert_equal "$(with_key 'python3 client.py early 1000000')" $'True\nTrue'
    assert_equal "$(seen .url | grep -c mirror)" 2
    : >$API/seen
    run with_key 'python3 client.py late 1000'
    assert_output_has RemoteDisconnected
    assert_equal "$(seen .url | grep -c mirror)" 1
}

@test "the proxy speaks verified TLS for a whole https:// URL, within the list of hosts" {
    local get='get() { curl -sS -m 20 --noproxy "" --request-target "https://$1" "${@:2}" http://x/; }; '
    local at=127.0.0.1:$PORT
    ALSO=SSL_CERT_FILE=$API/server.crt run with_key --net "$at,localhost:$PORT" "$get
        head -c 3000000 /dev/urandom >/tmp/big
        get $at/v1/mirror -H Expect: --data-binary @/tmp/big | cmp - /tmp/big
        get localhost:$PORT/b; get 127.0.0.1:$PROXY_PORT/b"
    assert_status 0
    assert_output_has "cannot speak TLS with localhost:$PORT"
    assert_output_has "127.0.0.1:$PROXY_PORT was refused"
    run with_key --net "$at" "$get get $at/b"
    assert_output_has certificate
    run as_user SSL_CERT_FILE=$API/server.crt https_proxy="127.0.0.1:$PROXY_PORT" \
        agentuser run -q --net api.test -- bash -c "$get get api.test/a"
    assert_equal "$output $(seen .tunnel)" "fine api.test:443"
    assert_equal "$(seen .url)" $'/v1/mirror\n/a'
}

@test "a key comes from another variable, a hidden file or a command" {
    user_sh 'printf "\xef\xbb\xbf%s\r\n" file-key-1234 >key; cat key >~/other'
    profile "allow = $LINE from=env:SOURCE header=X-Token"
    ALSO=SOURCE=env-key-1234 with_key --env SOURCE 'call /a; test -z "$SOURCE"'
    assert_equal "$(seen '.headers["x-token"]')$(seen .headers.authorization)" env-key-1234
    agent_sh 'grep -q file-key key'
    profile "allow = $LINE from=file:~/project/key"
    with_key 'call /a; ! grep file-key key'
    run with_key --read key true
    assert_output_has 'a rule shows'
    profile "allow = $LINE from=command:sh -c 'echo \"\$0\$(pwd)\"' \$HOME optional"
    with_key 'call /a'
    assert_equal "$(seen .headers.authorization)" $'Bearer file-key-1234\nBearer $HOME/'
}

@test "a key's file stays hidden when its directory is granted later" {
    user_sh 'mkdir ~/notes; echo file-key-1234 | tee ~/notes/key >~/notes/other'
    profile "allow = $LINE from=file:~/notes/key"
    start_agent --profile api
    as_user agentuser grant "$CONTEXT" --read "$USER_HOME/notes"
    step "grep file-key $USER_HOME/notes/other"
    refused step "grep file-key $USER_HOME/notes/key"
}

@test "a key's command that the agent could rewrite is not run" {
    user_sh 'printf "#!/bin/sh\ntouch ~/ran; echo key\n" >get; chmod +x get'
    local command
    for command in '~/project/get' 'sh ~/project/get'; do
        profile "allow = $LINE from=command:$command"
        run with_key true
        assert_status 125
        assert_output_has 'where the agent can write'
    done
    test ! -e "$USER_HOME/ran"
    with_key --read get true
    test -e "$USER_HOME/ran"
}

@test "a missing key is an error, unless it is optional: then no broker starts" {
    run agent --profile api -- true
    assert_status 125
    assert_output_has 'API_KEY is not set'
    profile "allow = $LINE optional"
    start_agent --profile api
    step 'test -z "$API_KEY$API_URL"'
    refused pgrep -r R,S,D agentuser-brok
}

@test "a denied credential, a denied host and an unanswered question send nothing" {
    profile "allow = $LINE" 'deny = API_KEY'
    with_key --env API_KEY 'test -z "$API_KEY$API_URL"'
    profile "allow = $LINE" '[network]' 'deny = 127.0.0.1'
    run with_key 'call /a'
    assert_output_has '127.0.0.1 is denied by'
    profile "ask = $LINE" '[profile]' 'ask-timeout = 1s'
    run with_key 'call /a'
    assert_output_has 'did not allow'
    assert_equal "$(seen .url)" ''
}

@test "the user's proxy is used, and sees no key" {
    ALSO=https_proxy=http://127.0.0.1:$PROXY_PORT with_key 'call /a'
    assert_equal "$(seen .tunnel) $(seen .url)" "127.0.0.1:$PORT /v1/a"
    assert_equal "$(grep -c $KEY $API/seen)" 1
}

@test "a request that must ask goes on after a yes" {
    profile "ask = $LINE from=command:echo asked-key"
    start_agent --profile api
    as_user agentuser approve "$CONTEXT" --wait --json --answer context >"$WORK/asked" &
    assert_equal "$(step "$CALL call /a; call /b")" finefine
    wait $!
    grep -q API_KEY "$WORK/asked"
}

@test "a child uses its parent's key by a placeholder of its own, until a sensitive read" {
    user_sh 'mkdir data; echo secret >data/a'
    profile "allow = $LINE" '[paths]' 'sensitive = data'
    run with_key 'export -f call; export PARENTS=$API_KEY
        agentuser run bash -ec "test \$API_KEY != \$PARENTS; call /a; cat data/a; call /b"; call /c'
    assert_output_has $'finesecret\nagentuser: cannot use API_KEY: the network has narrowed'
    assert_equal "$(seen .headers.authorization)" "Bearer $KEY"
}

@test "connections beyond 128 are turned away, until some close" {
    run with_key 'port=${API_URL##*:}
        (for i in {1..128}; do exec {fd}<>/dev/tcp/127.0.0.1/${port%/*}; done
            exec {fd}<>/dev/tcp/127.0.0.1/${port%/*}; head -1 <&$fd)
        until call /a -f 2>/dev/null; do sleep 0.05; done'
    assert_output_has "HTTP/1.1 503"
    assert_output_has fine
}

@test "a thousand uses of a key leave room in the audit trail for a command" {
    profile "allow = $LINE" '[commands]' 'allow = id -un'
    with_key 'call "/a?[1-1001]" >/dev/null; id -un'
    as_user agentuser log | grep 'id -un.*command, by'
}

@test "a key's file is neither granted by name nor asked about" {
    user_sh 'echo "$1" >~/key' $KEY
    profile "allow = $LINE from=file:~/key" '[profile]' 'ask-timeout = 1s'
    start_agent --profile api
    refused step 'agentuser-request read "~/key"'
    refused as_user agentuser grant "$CONTEXT" --read "$USER_HOME/key"
    refused step "cat $USER_HOME/key"
    refused grep 'asks to' "$WORK/main.log"
}
