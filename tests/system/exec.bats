#!/usr/bin/env bats
# Write xor execute.
# shellcheck disable=SC2016 # the scripts are for the agent's shell

load helpers

setup() {
    common_setup
    user_sh 'mkdir -p ~/.config/agentuser/profiles; cd ~/.config/agentuser/profiles
        for rule in ask deny; do printf "[profile]\nexec = $rule\n" >$rule.ini; done'
    LOADER=$(ldd /bin/true | awk '/ld-linux/ { print $1 }')
    LIBRARY=$(ldd /usr/bin/setfacl | awk '/libacl/ { print $3 }')
}

@test "nothing that the agent can write runs or loads" {
    local script='for place in . /tmp /var/tmp /dev/shm ~; do
            cp /bin/true $place/t; cp '$LIBRARY' $place/l.so
            printf "#!/bin/sh\n" >$place/s; chmod +x $place/s
            if $place/t; then echo RAN; fi
            if $place/s; then echo RAN; fi
            if '$LOADER' $place/t; then echo RAN; fi
            if LD_PRELOAD=$place/l.so grep -q " r-xp .*/l.so" /proc/self/maps; then echo RAN; fi
            rm $place/{t,s,l.so}
        done 2>/dev/null'
    assert_equal "$(agent_sh "$script" | grep -c RAN)" 20
    run agent_sh -p deny "$script"
    assert_status 0
    assert_output_lacks RAN
}

@test "an approved program runs until it changes, and can be rebuilt" {
    start_agent -p deny
    step 'cp /bin/true t; cp /bin/true /tmp/t'
    refused step './t || exit 1'
    as_user agentuser approve "$CONTEXT" --exec t
    as_user agentuser approve "$CONTEXT" --exec /tmp/t
    step './t; /tmp/t'
    step 'cp /bin/echo t'
    refused step './t || exit 1'
    as_user agentuser approve "$CONTEXT" --exec t
    assert_equal "$(step './t two')" two
    step 'cp /bin/true new; mv new t'
    refused step './t || exit 1'
    as_user agentuser approve "$CONTEXT" --exec t
    step 'rm t /tmp/t'
}

@test "with exec = ask a new program waits for the answer, and a library is requested" {
    start_agent -p ask
    step "cp /bin/echo t; cp $LIBRARY l.so"
    as_user agentuser approve "$CONTEXT" --wait --answer once &
    assert_equal "$(step './t ran')" ran
    wait $!
    step './t again; cp /bin/true t'
    as_user agentuser approve "$CONTEXT" --wait --answer no &
    refused step './t || exit 1'
    wait $!
    as_user agentuser approve "$CONTEXT" --wait --answer once &
    step 'agentuser-request exec l.so; LD_PRELOAD=./l.so grep -q " r-xp .*/l.so" /proc/self/maps'
    wait $!
}
