# What every machine must do.
# shellcheck shell=bash

# Of the sockets that the system really offers, an agent keeps those for name lookups and the log.
has_no_way_out() {
    local sockets
    mapfile -t sockets < <(find /run /var /dev /tmp -type s -writable 2>/dev/null)
    [[ ${sockets[*]} == *system_bus_socket* ]]
    cd ~/job || return
    # shellcheck disable=SC2016 # for the agent's shell
    same "$(agentuser run -- sh -c 'for it; do test ! -S "$it" || echo "$it"; done' - "${sockets[@]}" |
        grep -v ^/run/systemd/userdb/)" /run/systemd/journal/dev-log
}

main() {
    check "the main job, in a login session" logged_in tester main_job /home/tester/job
    check "the system's services are out of reach" logged_in tester has_no_way_out
    check "doctor finds nothing broken" logged_in tester agentuser doctor
    check "nothing is left of the contexts" eventually no_context_is_live
}
