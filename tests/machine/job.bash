# What every machine must do.
# shellcheck shell=bash

main() {
    check "the main job, in a login session" logged_in tester main_job /home/tester/job
    check "doctor finds nothing broken" logged_in tester agentuser doctor
    check "nothing is left of the contexts" eventually no_context_is_live
}
