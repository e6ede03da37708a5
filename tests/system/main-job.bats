#!/usr/bin/env bats
# The main job from end to end, on a real source tree.
# variants: auto acl basic no-undo

load helpers

setup() {
    common_setup
    copy_sources "$PROJECT"
    chown -R tester: "$PROJECT"
}

names() {
    find "$@" -mindepth 1 | sort
}

@test "an agent builds and commits a project, as a uid that did not exist before" {
    rm .gitignore
    make_repository
    getent passwd | cut -d : -f 3 >"$WORK/uids"
    agent -- sh -c 'id -u >uid && make -s CFLAGS=-O0 build/parts/base.a &&
        git add -A && git commit -q -m x'
    (($(<uid) >= 70000))
    refused grep -qx "$(<uid)" "$WORK/uids"
    refused getent passwd "$(<uid)"
    assert_equal "$(as_user git log -1 --format='%s by %an')" "x by tester"
    as_user git cat-file -e HEAD:build/parts/base.a
    as_user git fsck --strict
    assert_equal "$(as_user git status --porcelain)" ""
    assert_equal "$(find . ! -user tester -o ! -group tester)" ""
}

@test "in a protected directory an agent creates, edits and deletes its own files" {
    agent_sh --protect "$PROJECT" '
        mkdir -p docs/new/deeper
        echo one >docs/new/deeper/kept; echo two >>docs/new/deeper/kept
        sed -i s/one/1/ docs/new/deeper/kept
        echo gone >tests/gone; mv tests/gone gone; rm gone'
    assert_equal "$(as_user cat docs/new/deeper/kept)" $'1\ntwo'
    [[ ! -e gone && ! -e tests/gone ]]
}

@test "rm -rf of a protected directory harms none of the user's files" {
    user_sh 'cp -a . ../copy && rm -rf ../copy'
    remember --content "$PROJECT"
    refused agent_sh --protect "$PROJECT" "echo own >docs/own; rm -rf $PROJECT 2>/dev/null"
    assert_unchanged
}

@test "an agent cannot read ~/.ssh, even if it is open to all and the home is a zone" {
    user_sh 'mkdir -m 755 ~/.ssh; echo secret >~/.ssh/key'
    as outsider cat "$USER_HOME/.ssh/key"
    refused agent -- cat "$USER_HOME/.ssh/key"
    refused agent --read "$USER_HOME" -- cat "$USER_HOME/.ssh/key"
    refused agent --write "$USER_HOME" -- cat "$USER_HOME/.ssh/key"
}

@test "files lists exactly what the agent created, each is tagged, and revert removes just that" {
    local path
    names "$PROJECT" >"$WORK/before"
    remember --content "$PROJECT"
    start_agent
    step 'make -s CFLAGS=-O0 build/agentuser/base/buf.o; echo note >docs/note; mkdir empty'
    stop_agent
    names "$PROJECT" | comm -13 "$WORK/before" - >"$WORK/created"
    grep -qx "$PROJECT/build/agentuser/base/buf.o" "$WORK/created"
    created_files | diff -u "$WORK/created" -
    while read -r path; do
        assert_equal "$path $(tag_of "$path")" "$path $CONTEXT"
    done <"$WORK/created"
    assert_equal "$(dump "$PROJECT" | grep -c user.agentuser.id)" "$(wc -l <"$WORK/created")"
    as_user agentuser revert --yes
    assert_unchanged
}

@test "owners, modes and ACLs of the user's files are the same after a run" {
    user_sh 'chmod 700 docs; chmod 777 tests; chmod 666 Makefile; chmod 2775 packaging
        setfacl -m u:peer:rwx,m::r-x agentuser; setfacl -d -m g:crew:rw agentuser/base'
    remember --content --times "$PROJECT"
    agent --protect docs --private tests --read packaging --hide xattr-tools -- \
        grep -rq include agentuser
    assert_unchanged
}

@test "what an agent creates is tagged while it still runs" {
    start_agent --protect docs
    step 'mkdir new docs/new; touch new/file docs/file'
    for path in new docs/new new/file docs/file; do
        eventually tag_of $path
        assert_equal "$(tag_of $path)" "$CONTEXT"
    done
}

@test "a resumed context can change its earlier files, and another context cannot" {
    agent_sh --name first --protect "$PROJECT" 'mkdir mine; echo 1 >mine/file'
    refused agent_sh --name second --protect "$PROJECT" 'echo 2 >>mine/file'
    refused agent_sh --context second 'rm -f mine/file'
    agent_sh --context first 'echo 3 >>mine/file'
    refused agent_sh --context first 'echo 4 >>Makefile'
    assert_equal "$(<mine/file)" $'1\n3'
}

@test "a forged tag lends a resumed context nothing" {
    start_agent --name first --protect "$PROJECT"
    stop_agent
    as_user setfattr -n user.agentuser.id -v "$CONTEXT" Makefile
    refused agent_sh --context first 'echo >>Makefile'
}
