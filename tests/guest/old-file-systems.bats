#!/usr/bin/env bats
# File systems that an older kernel gives no idmapped mounts, and tmpfs no user xattrs either.
# variants: auto@tmpfs auto@overlay

load ../system/helpers

@test "zones hold and all is reverted, with or without the view and tags" {
    user_sh 'mkdir -p old/inner kept closed; echo old | tee edited gone {old/inner,kept,closed}/file
        chmod 666 kept/file'
    remember --content --times .
    start_agent --protect kept --private closed
    step 'echo new >>edited; chmod 600 edited; rm gone; mv old moved; touch {.,kept,closed}/made'
    if [[ $(stat -c %U made) != tester ]]; then
        grep 'ACL grants' "$WORK/main.log"
    else
        refused grep 'ACL grants' "$WORK/main.log"
    fi
    refused step 'echo new >>kept/file'
    refused step 'rm -f kept/file'
    refused step 'cat closed/file'
    stop_agent
    if setfattr -n user.trial -v 1 "$USER_HOME"; then
        assert_equal "$(tag_of made)" "$CONTEXT"
    else
        refused tag_of made
    fi
    assert_equal "$(created_files | grep -c /made)" 3
    as_user agentuser revert --yes --keep-times
    assert_unchanged
}
