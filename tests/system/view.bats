#!/usr/bin/env bats
# The view: the user's own rights on the user's own files, with nothing changed on the disk.

load helpers

teardown() {
    [[ -z ${MOUNTED-} ]] || { stop_agent || true; umount "$MOUNTED"; }
    common_teardown
}

@test "no ACL, owner or ctime of an untouched file changes, during a run or after it" {
    user_sh 'umask 077; mkdir -p inner ~/read/inner; echo text | tee {inner,~/read/inner}/file'
    local before paths=(inner "$USER_HOME/read")
    before=$(find "${paths[@]}" -printf '%p %C@\n')
    remember "${paths[@]}"
    start_agent --read ../read
    step 'cat inner/file ../read/inner/file; touch new'
    assert_unchanged
    stop_agent
    assert_equal "$(find "${paths[@]}" -printf '%p %C@\n')" "$before"
}

@test "an agent's 0600 file and 0700 directory are the user's at once" {
    start_agent
    step 'umask 077; mkdir closed; echo text >closed/file'
    assert_equal "$(stat -c '%U:%G %a' closed closed/file)" $'tester:tester 700\ntester:tester 600'
    user_sh 'grep -q text closed/file; echo more >>closed/file; rm -r closed'
}

@test "the user's git and editor work beside the agent" {
    user_sh 'echo 0 >file'
    make_repository
    start_agent
    for round in 1 2; do
        step "echo agent >>file; git commit -q -a -m agent$round"
        user_sh "sed -i '\$a user' file; git commit -q -a -m user$round; git gc -q"
        assert_equal "$(step 'git status --porcelain')" ""
    done
    assert_equal "$(step 'git log --format=%s | xargs')" "user2 agent2 user1 agent1 first"
    as_user git fsck --strict
}

@test "the user's supplementary groups count in a zone, and not outside" {
    install -m 660 -g crew /etc/passwd for-crew
    install -m 640 -g crew /etc/passwd /var/lib/for-crew
    install -d -m 2770 -g crew crews
    as_user cat /var/lib/for-crew >/dev/null
    start_agent
    step 'echo more >>for-crew; touch crews/new own; chgrp --reference for-crew own'
    refused step 'cat /var/lib/for-crew'
    assert_equal "$(stat -c %U:%G crews/new own | xargs)" "tester:crew tester:crew"
    rm /var/lib/for-crew
}

@test "a gid of the view's that a group or a subgid range has is neither used nor taken from a file" {
    local file gid
    cp /etc/group /etc/subgid "$WORK"
    for file in group subgid; do
        for gid in 69998 69999; do
            install -o tester -g $gid /dev/null "of-$gid"
            [[ $file == group ]] && echo "taken$gid:x:$gid:" || echo "peer:$gid:1"
        done >>/etc/$file
        run agent_sh 'touch made; echo "in $(id -G | wc -w) group"'
        cp "$WORK/$file" /etc
        assert_output_has "the view has no gids for your groups"
        assert_output_has "in 1 group"
        assert_equal "$(stat -c %g of-* | xargs)" "69998 69999"
    done
}

@test "a zone with no idmap support gets ACL grants, which is said, and the others keep the view" {
    local mixed=$USER_HOME/mixed
    user_sh 'mkdir -p ../mixed/memory; echo old | tee file >../mixed/file'
    mount -t ramfs -o mode=755 ramfs "$mixed/memory"
    MOUNTED=$mixed/memory
    remember --content . "$mixed"
    start_agent --quiet --write ../mixed
    assert_equal "$(grep 'ACL grants' "$WORK/main.log" | grep -o '/home/[a-z/]*')" "$mixed"
    step 'for top in . ../mixed; do echo new >$top/file; touch $top/made; done'
    assert_equal "$(stat -c %U made ../mixed/made | xargs)" "tester $ACCOUNT"
    stop_agent
    as_user agentuser revert --yes
    assert_unchanged
}

@test "when the gate's process is killed the agent dies" {
    local keeper gate
    user_sh 'mkdir closed; echo secret >closed/file'
    start_agent --private closed
    keeper=$(one-call listener "$STATE/live/$ACCOUNT/keeper")
    gate=$(pgrep -P "$keeper" -x agentuser-gate)
    pgrep -u "$ACCOUNT_UID"
    kill -KILL "$gate"
    eventually refused pgrep -u "$ACCOUNT_UID"
    run stop_agent
    ((status != 0))
}

@test "below another seccomp listener a run says that it saves nothing, and still tags and protects" {
    user_sh 'mkdir kept; echo old | tee file >kept/file'
    become tester
    run one-call with-listener "${BECOME[@]}" agentuser run --quiet --protect kept -- \
        sh -c 'echo new >file && touch made && ! rm -f kept/file'
    assert_status 0
    assert_output_has "no old versions are saved"
    assert_equal "$(cat file kept/file | xargs)" "new old"
    assert_equal "$(created_files)" "$PROJECT/made"
    tag_of made
}
