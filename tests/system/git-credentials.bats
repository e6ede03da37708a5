#!/usr/bin/env bats
# variants: auto acl basic no-undo
# The credentials in a repository's own config: the agent does not get them, and the user keeps them.
# shellcheck disable=SC2016 # scripts for another shell

load helpers

setup() {
    common_setup
    make_repository
    user_sh 'git remote add origin https://me:MARKED-1@git.test/r
        git config http.https://git.test/.extraHeader "AUTHORIZATION: basic MARKED-2"
        git config url.https://me:MARKED-3@git.test/.insteadOf corp:
        git config http.proxy me:MARKED-4@proxy.test:3128'
    BEFORE=$(credentials)
}

credentials() {
    as_user git config --local --list | grep MARKED
}

@test "the agent's git goes without them, or the start says that it can read them" {
    run agent_sh 'git remote get-url origin; git ls-remote --get-url corp:a; git config http.proxy
        git config --get-regexp extraheader; cat .git/config'
    assert_status 0
    assert_equal "$(credentials)" "$BEFORE"
    if ! has_view; then
        assert_output_has "the agent can read a credential in $PROJECT/.git/config"
        return
    fi
    assert_output_lacks MARKED
    assert_output_has $'https://git.test/r\nhttps://git.test/a\nproxy.test:3128\n'
    assert_output_has "git goes without the credentials in $PROJECT/.git/config"
    assert_equal "$(as_user agentuser files --json | jq -c '[.files, .waiting]')" '[[],[]]'
}

@test "where no copy can hide one, the start says so" {
    local options
    for options in '-p review' '--protect .' '--read .git/config' '--write .git/config'; do
        run user_sh "agentuser run --method $METHOD $options -- git remote get-url origin"
        assert_output_has MARKED-1
        assert_equal "$(grep -c "can read a credential in $PROJECT/.git/config" <<<"$output")" 1
    done
    user_sh 'git config filter.a.clean "a --token=MARKED"; git config include.path ../more
        git config -f more remote.b.url https://me:MARKED@git.test/b'
    run as_user agentuser run --method "$METHOD" -- git config filter.a.clean
    assert_output_has 'a --token=MARKED'
    assert_output_has "can read a credential in $PROJECT/.git/config"
    assert_output_has "can read a credential in $PROJECT/more"
}

@test "they outlast the agent's changes, keep, revert and redo, and diff inside has none" {
    METHOD=auto LEVEL=full UNDO=()
    run agent_sh 'git remote add fork https://git.test/fork; git config core.pager less
        agentuser diff -- .git/config; agentuser diff --json -- .git; cat .git/config'
    assert_status 0
    assert_output_has '+	pager = less'
    assert_output_lacks MARKED
    assert_equal "$(as_user git remote get-url fork; credentials)" $'https://git.test/fork\n'"$BEFORE"
    [[ $(as_user agentuser diff -- .git/config) == *'+[remote "fork"]'* ]]
    as_user agentuser revert --yes
    assert_equal "$(as_user git remote; credentials)" $'origin\n'"$BEFORE"
    as_user agentuser redo --yes
    assert_equal "$(as_user git remote; credentials)" $'fork\norigin\n'"$BEFORE"
    run agent -c -- cat .git/config
    assert_output_has 'pager = less'
    assert_output_lacks MARKED
    user_sh 'git remote set-url origin https://me:MARKED-5@git.test/r; agentuser keep'
    assert_equal "$(as_user git config core.pager; credentials)" $'less\n'"${BEFORE/MARKED-1/MARKED-5}"
}

@test "one follows its remote's new name, never a new URL, and no change of the agent's drops one" {
    METHOD=auto LEVEL=full UNDO=()
    agent_sh 'git remote set-url origin "$(git remote get-url origin)"; git remote rename origin main'
    BEFORE=${BEFORE/origin/main}
    assert_equal "$(credentials)" "$BEFORE"
    local change
    for change in 'git remote set-url main https://other.test/r' 'git remote remove main' \
        'git config --unset http.https://git.test/.extraHeader' 'sed -i /^.url/,+1d .git/config' \
        'git config --rename-section http.https://git.test/ http.https://other.test/'; do
        run agent_sh "$change"
        assert_output_has 'waiting: .git/config'
        run as_user agentuser keep
        assert_status 1
        assert_output_has 'would drop a credential'
        assert_equal "$(credentials)" "$BEFORE"
    done
    user_sh 'git config extensions.worktreeConfig true; git config --worktree http.extraHeader MARKED-6'
    run agent_sh 'cat .git/config.worktree; rm .git/config.worktree'
    assert_output_lacks MARKED
    grep -q MARKED-6 .git/config.worktree
}

@test "the agent keeps a token of its own, and gets none that the user sets meanwhile" {
    METHOD=auto LEVEL=full UNDO=()
    start_agent
    step 'git remote add undone https://git.test/undone'
    as_user agentuser revert --yes
    assert_equal "$(step 'git remote; git remote get-url origin')" $'origin\nhttps://git.test/r'
    step 'git remote add own https://it:OWN@git.test/own'
    user_sh 'git remote add later https://me:MARKED-5@git.test/later; mkdir ~/more
        agentuser checkpoint; agentuser grant "$1" --write ~/more' "$CONTEXT"
    assert_equal "$(step 'git remote get-url own; git remote get-url later')" \
        $'https://it:OWN@git.test/own\nhttps://git.test/later'
    run step 'cat .git/config; git branch -q --track other main'
    assert_status 0
    assert_output_lacks MARKED
    stop_agent
    assert_equal "$(credentials | grep -v MARKED-5)" "$BEFORE"
}

@test "a child does not get them, whatever its zones" {
    METHOD=auto LEVEL=full UNDO=()
    run agent_sh 'for zone in "" "--read ." "--protect ." "--read .git" "--read .git/config"; do
        agentuser run -q $zone -- sh -ec "cat .git/config; git log --format=%s"; done'
    assert_status 0
    assert_output_lacks MARKED
    assert_equal "$(grep -c '^first$' <<<"$output")" 5
}

LIB=$USER_HOME/lib

make_other_repository() {
    user_sh 'git init -q "$1"; cd "$1"; git remote add origin https://me:MARKED-7@git.test/lib
        echo MARKED-8 >.env; echo true >.git/hooks/pre-commit' "$LIB"
}

# Whether the agent has a veiled config of $LIB, or else $output says that it has not.
is_veiled_or_told() {
    if has_view; then
        assert_output_has "git goes without the credentials in $LIB/.git/config"
        assert_equal "$(step "git -C $LIB remote get-url origin")" https://git.test/lib
    else
        assert_output_has "the agent can read a credential in $LIB/.git/config"
    fi
}

@test "a granted repository is veiled and guarded like one that a run names" {
    make_other_repository
    start_agent
    for _ in 1 2; do
        run as_user agentuser grant "$CONTEXT" --write "$LIB"
        assert_status 0
        is_veiled_or_told
        run step "cd $LIB; cat .env || :; echo false >.git/hooks/pre-commit || :; git config core.pager x"
        assert_output_lacks MARKED
        assert_equal "$(cat "$LIB/.git/hooks/pre-commit")" true
        assert_equal "$(grep -c 'MARKED\|pager' "$LIB/.git/config")" 1
        as_user agentuser revoke "$CONTEXT" --read "$LIB"
    done
    stop_agent
    grep -q MARKED-7 "$LIB/.git/config"
}

@test "so is one that the agent has requested" {
    make_other_repository
    start_agent
    as_user agentuser approve "$CONTEXT" --wait --answer once >/dev/null 3>&- &
    step "agentuser-request write $LIB"
    wait $!
    eventually grep -q "in $LIB/.git/config" "$WORK/main.log"
    run cat "$WORK/main.log"
    is_veiled_or_told
    stop_agent
}

@test "whatever shows another repository's credentials says so" {
    local option told="the agent can read a credential in $LIB/.git/config"
    make_other_repository
    for option in --read --protect --ask; do
        run as_user agentuser run --method "$METHOD" "${UNDO[@]}" "$option" "$LIB" -- true
        assert_output_has "$told"
    done
    start_agent
    run as_user agentuser grant "$CONTEXT" --read "$LIB"
    assert_output_has "$told"
    assert_output_lacks "$PROJECT"
    as_user agentuser grant "$CONTEXT" --write "$LIB"
    run as_user agentuser revoke "$CONTEXT" --write "$LIB"
    assert_output_has "$told"
    stop_agent
    start_agent
    as_user agentuser approve "$CONTEXT" --wait --answer once >/dev/null 3>&- &
    step "agentuser-request read $LIB"
    wait $!
    stop_agent
    grep -q "$told" "$WORK/main.log"
}
