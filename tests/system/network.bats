# A context's own network, its proxy and its published ports. All servers are on the sandbox's
# loopback, and all names are from its own /etc/hosts.
# shellcheck disable=SC2016 # scripts for other shells

load helpers

PROFILE=$USER_HOME/network.ini
# A name needs a rule for its loopback address as well.
WEB=web.test:8080,127.0.0.2
WEB_SERVER='read -r line
    head=$line
    while read -r field && [[ $field == *:* ]]; do head+=$field; done
    read -r _ path _ <<<"$line"
    echo "$head" >>"$1/seen"
    printf "HTTP/1.0 200 OK\r\n\r\n"
    path=${path#http://*/}
    cat "$1/www/${path%%\?*}"'

serve() {
    socat -t 5 "TCP-LISTEN:$1,bind=127.0.0.2,reuseaddr,fork" "$2" 2>/dev/null 3>&- &
    SERVERS+=($!)
    eventually listens "$1"
}

listens() {
    [[ $(ss -Hltn "sport = $1") ]]
}

setup() {
    common_setup
    grep -q web.test /etc/hosts || echo '127.0.0.2 web.test other.test a.web.test' >>/etc/hosts
    mkdir "$WORK/www"
    echo hello >"$WORK/www/page"
    echo "$WEB_SERVER" >"$WORK/server"
    SERVERS=()
    serve 8080 "EXEC:bash $WORK/server $WORK"
}

teardown() {
    kill "${SERVERS[@]}"
    wait "${SERVERS[@]}" || true
    common_teardown
}

profile() {
    printf '%s\n' "$@" >"$PROFILE"
}

@test "with --net none nothing is reached, by the proxy or past it" {
    assert_equal "$(agent -- curl -sf http://web.test:8080/page)" hello
    refused agent --net none -- curl -sf http://web.test:8080/page
    refused agent --net none -- curl -sf --noproxy '*' http://web.test:8080/page
    assert_equal "$(wc -l <"$WORK/seen")" 1
}

@test "a listed host is reached by HTTP, CONNECT and SOCKS5, and no other host or port is" {
    serve 8081 "EXEC:bash $WORK/server $WORK"
    run agent_sh --net web.test:8080 --net 127.0.0.2 '
        for how in "-x $http_proxy" "-p -x $https_proxy" "-x socks5h${http_proxy#http}"; do
            for host in WEB.test.:8080 other.test:8080 web.test:8081; do
                curl -sf $how http://$host/page || echo no
            done
        done
        curl -sf --noproxy "*" http://web.test:8080/page || echo no'
    assert_equal "${lines[*]}" "hello no no hello no no hello no no no"
}

@test "a refusal says how to ask, and the summary names the flag" {
    run as_user agentuser run --net $WEB -- curl -s http://other.test:8080/page
    assert_output_has "agentuser-request host other.test:8080"
    assert_output_has "add --net other.test:8080"
}

@test "a name at a loopback address needs a rule for that address" {
    run agent --net '*' -- curl -s http://web.test:8080/page http://127.0.0.2:8080/page
    assert_output_has "loopback address 127.0.0.2:8080, which needs its own rule"
    assert_output_lacks hello
    assert_equal "$(agent --net '*,localhost' -- curl -s http://web.test:8080/page)" hello
}

@test "git clones through the proxy, and large files arrive whole" {
    head -c 5000000 /dev/urandom >big
    make_repository
    as_user git update-server-info
    cp -r .git "$WORK/www/repo"
    agent_sh --net $WEB 'git clone -q http://web.test:8080/repo ~/copy; cmp big ~/copy/big'
}

@test "an answer still comes after the client has finished sending" {
    serve 8082 'EXEC:wc -c'
    run agent_sh --net 127.0.0.2 \
        'head -c 3000000 /dev/zero | socat -t 9 - "PROXY:127.0.0.1:127.0.0.2:8082,proxyport=${http_proxy##*:}"'
    assert_equal "$output" 3000000
}

@test "the user's proxy is used with its password, for one request, and the agent sees neither" {
    serve 3128 "SYSTEM:timeout 0.5 cat >$WORK/upstream; echo HTTP/1.0 200 OK"
    run as_user http_proxy=http://me:s%65cret@127.0.0.2:3128 agentuser run -q --net $WEB -- bash -c '
        env
        printf "GET http://%s:8080/ HTTP/1.1\r\n\r\n" web.test other.test |
            socat -t 9 - "TCP:${http_proxy#http://}"'
    assert_output_has "200 OK"
    assert_output_lacks cret
    run cat "$WORK/upstream"
    assert_output_has "GET http://web.test:8080/ HTTP/1.1"
    assert_output_has "Proxy-Authorization: Basic $(printf me:secret | base64)"
    assert_output_lacks other.test
}

@test "a tunnel goes by the user's proxy, unless no_proxy exempts the host" {
    printf '%s\n' 'read -r line; echo "$line" >"$1"; while read -r line && [[ $line == *:* ]]; do :; done
        printf "HTTP/1.0 200 OK\r\n\r\n"; exec socat - TCP:127.0.0.2:8080' >"$WORK/tunnel"
    serve 3128 "EXEC:bash $WORK/tunnel $WORK/upstream"
    local fetch=(agentuser run -q --net "$WEB" -- curl -sp http://web.test:8080/page)
    assert_equal "$(as_user https_proxy=127.0.0.2:3128 no_proxy=.test "${fetch[@]}")" hello
    [[ ! -e $WORK/upstream ]]
    assert_equal "$(as_user https_proxy=127.0.0.2:3128 "${fetch[@]}")" hello
    grep -q '^CONNECT web.test:8080 ' "$WORK/upstream"
}

# Port 3128 takes a CONNECT or a GET, and adds its head to $WORK/upstream.
serve_proxy() {
    printf '%s\n' 'read -r method rest; echo "$method $rest" >>"$1"
        while read -r line && [[ $line == *:* ]]; do echo "$line" >>"$1"; done
        printf "HTTP/1.0 200 OK\r\n\r\n"
        [[ $method == CONNECT ]] || exec echo from the proxy
        exec socat - TCP:127.0.0.2:8080' >"$WORK/proxy"
    serve 3128 "EXEC:bash $WORK/proxy $WORK/upstream"
}

@test "on a shared network the user's proxy gets its password, and the agent a placeholder" {
    serve_proxy
    run as_user http_proxy=http://me:s%65cret@127.0.0.2:3128 ALL_PROXY=all:secret@127.0.0.2:3128 \
        agentuser run -q -- bash -ec 'env; curl -s http://far.test/; curl -sp http://far.test/page
        git ls-remote http://far.test/git || true
        no_proxy=web.test curl -s http://web.test:8080/page
        agentuser run -q -- sh -c "env; curl -s -x \$ALL_PROXY http://child.test/"'
    assert_status 0
    assert_output_has $'from the proxy\nhello'
    assert_output_lacks cret
    run cat "$WORK/upstream"
    assert_output_has "GET http://far.test/git/info/refs"
    assert_output_has "CONNECT far.test:80 "
    assert_output_has "Proxy-Authorization: Basic $(printf me:secret | base64)"
    assert_output_has "Proxy-Authorization: Basic $(printf all:secret | base64)"
    assert_output_lacks web.test
    assert_equal "$(grep -c ^Proxy-Authorization <<<"$output")" "$(grep -cE '^(GET|CONNECT)' <<<"$output")"
}

@test "without that placeholder nobody gets to the user's proxy, and who enters later has it" {
    serve_proxy
    local proxy=http_proxy=http://me:secret@127.0.0.2:3128 url other
    as_user $proxy agentuser create --name box
    url=$(as_user $proxy agentuser run -q --context box -- printenv http_proxy)
    [[ $url == *@127.0.0.1:* ]]
    for other in "${url#*@}" "${url/@/x@}" "socks5h://${url#*//}"; do
        refused as outsider curl -sf -x "$other" http://far.test/
        refused as outsider curl -sfp -x "$other" http://far.test/
    done
    [[ ! -e $WORK/upstream ]]
    assert_equal "$(as_user $proxy agentuser run -q --context box -- curl -s http://far.test/)" \
        'from the proxy'
    as_user agentuser destroy box
}

@test "a proxy's password that the agent must get is told of, and a proxy with none is passed on" {
    run as_user all_proxy=socks5://me:secret@127.0.0.2:1 https_proxy=http://me:secret@127.0.0.2:2 \
        http_proxy=http://127.0.0.2:3 agentuser run --env https_proxy -- printenv {all,https,http}_proxy
    assert_output_has $'socks5://me:secret@127.0.0.2:1\nhttp://me:secret@127.0.0.2:2\nhttp://127.0.0.2:3'
    assert_output_has 'the agent can read the password in all_proxy, since'
    assert_output_has 'the agent can read the password in https_proxy, since --env'
    assert_output_lacks 'in http_proxy'
}

@test "a published port is reached at the user's 127.0.0.1 alone, while the context lasts" {
    start_agent --net none --publish 9000:3000
    step 'socat TCP-LISTEN:3000,bind=127.0.0.1,fork "EXEC:echo inside" >/dev/null 2>&1 &'
    eventually bash -c 'socat -u TCP:127.0.0.1:9000 - | grep inside'
    refused socat -u TCP:127.0.0.2:9000 -
    refused socat -u TCP:127.0.0.1:3000 -
    run agent --net none --publish 9000 -- true
    assert_status 125
    assert_output_has "cannot publish port 9000"
    stop_agent
    refused listens 9000
}

@test "whoever enters a detached context gets its proxy, not their own" {
    as_user agentuser create --name box --net $WEB
    run as_user http_proxy=http://me:secret@127.0.0.2:1 agentuser run -q --context box -- \
        bash -c 'env; curl -s http://web.test:8080/page'
    as_user agentuser destroy box
    assert_output_has hello
    assert_output_lacks secret
}

@test "a host list that is malformed is an error that shows the forms" {
    run agent --net https://web.test/ -- true
    assert_status 125
    assert_output_has "no scheme or path"
}
