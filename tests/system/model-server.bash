# A scripted model on the sandbox's loopback, which the sandbox takes for the makers' hosts.
# shellcheck shell=bash

MODEL=/run/test-model
TRUSTED=/etc/ssl/certs/ca-certificates.crt

start_model() {
    local hosts=(api.anthropic.com {api,auth}.openai.com generativelanguage.googleapis.com gateway.test)
    local names=${hosts[*]/#/DNS:}
    install -d $MODEL
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=model \
        -addext "subjectAltName=${names// /,}" -addext basicConstraints=CA:FALSE \
        -keyout $MODEL/server.key -out $MODEL/server.crt 2>/dev/null
    cp /etc/hosts $TRUSTED $MODEL
    printf '127.0.0.1 %s\n' localhost "${hosts[@]}" >/etc/hosts
    cp $MODEL/server.crt $TRUSTED
    node "$BATS_TEST_DIRNAME/model-server.js" $MODEL >$MODEL/log 2>&1 3>&- &
    export MODEL_PID=$!
    eventually test -e $MODEL/ready
}

stop_model() {
    kill "$MODEL_PID"
    cat $MODEL/log
    cp $MODEL/hosts /etc/hosts
    cp "$MODEL/${TRUSTED##*/}" $TRUSTED
    rm -r $MODEL
}

# script COMMAND...: what the model has the next agent run.
script() {
    printf '%s\n' "$@" >$MODEL/script
    : >$MODEL/results
    : >$MODEL/seen
    : >$MODEL/bodies
}

# result NUMBER: what the agent told the model of that command, from 0.
result() {
    jq -er ".[$1]" $MODEL/results
}

# Each distinct host, path and key that the model was posted.
posts() {
    jq -r 'select(.method == "POST") | "\(.host)\(.path) \(.key)"' $MODEL/seen | sort -u
}
