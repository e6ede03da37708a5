#!/usr/bin/env bats
# The warden under Yama, whose setting only a guest's tests may change.

load ../system/helpers
load ../system/separation

SCOPE=/proc/sys/kernel/yama/ptrace_scope

teardown() {
    echo 0 >$SCOPE
    common_teardown
}

@test "changes are recorded where a process may look only at its descendants" {
    echo 1 >$SCOPE
    changes_are_reverted ''
}

@test "so are those of an agent that is not dumpable" {
    echo 1 >$SCOPE
    changes_are_reverted "$(not_dumpable)"
}

@test "and where only root may look" {
    echo 2 >$SCOPE
    changes_are_reverted ''
}
