# The two contexts that upgrade.bats opens. The release at commit 1595d79 played them, and
# upgrade.store has the project and the stores as it left them. To make that file again:
#
#   sudo tests/upgrade
#   sudo tests/run shell env OLD_SOURCE=build/released/1595d79 RECORD=1 bats tests/system/upgrade.bats
#
# Without RECORD=1 the tests run on what that build writes, and the file is neither read nor written.
# shellcheck shell=bash

play_old_day() {
    user_sh 'echo one >edited; echo one >deleted; echo one >moved; echo one >twin; ln twin twin2
        mkdir tree; echo one >tree/leaf; echo one >other
        git init -q -b main --template=; git add -A; git commit -qm first
        echo untracked >notes'
    agent_sh --name worked 'echo two >edited; rm -r deleted tree; mv moved renamed; echo two >twin
        git add -u; git add renamed; git commit -qm "agent 1"
        agentuser checkpoint
        echo three >edited; git commit -qam "agent 2"
        rm notes; ln -s edited link; echo new >created'
    agent_sh --name reverted 'echo two >other; git commit -qam "agent 3"; mv created later'
    as_user agentuser revert --yes reverted
}

# The sandbox's agentuser is the old one for as long as the day lasts.
play_with_old_build() {
    rm "$CONFIG" # An install keeps the one that is there.
    make -s -C "$SOURCE/$OLD_SOURCE" install
    play_old_day
    make -s -C "$SOURCE" install
}
