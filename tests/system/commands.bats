#!/usr/bin/env bats
# Commands that the broker runs as the user: real git, against a repository hidden from the agent.
# shellcheck disable=SC2016 # scripts for other shells

load helpers

REMOTE=$USER_HOME/remote.git
MARKER=$USER_HOME/marker

setup() {
    common_setup
    make_repository
    user_sh 'git init -q --bare -b main "$1" && git remote add origin "$1"
        git push -qu origin main' "$REMOTE"
}

# rules LINE...: the [commands] of the profile "p".
rules() {
    user_sh 'mkdir -p ~/.config/agentuser/profiles
        printf "%s\n" "[profile]" "ask-timeout = 1s" "[commands]" "$@" \
            >~/.config/agentuser/profiles/p.ini' "$@"
}

remote_has() {
    as_user git -C "$REMOTE" rev-parse -q --verify "$1"
}

@test "an allowed push reaches a remote that the agent cannot, and moves the tracking ref" {
    rules 'allow = git push origin *'
    refused agent_sh 'git push origin main:other || exit 1'
    agent_sh --profile p 'git commit -q --allow-empty -m second; git push origin main
        test "$(git rev-parse origin/main)" = "$(git rev-parse HEAD)"
        if git push --force origin main:forced; then exit 1; fi'
    assert_equal "$(remote_has main)" "$(as_user git rev-parse HEAD)"
    refused remote_has forced
    assert_equal "$(find "$USER_HOME" -name 'git-??????')" ""
}

@test "fetch brings objects, tracking refs, tags and FETCH_HEAD, and prunes" {
    rules 'allow = git fetch --prune' 'allow = git ls-remote origin'
    user_sh 'git push -q origin main:old; git clone -q "$1" ~/other; cd ~/other
        echo news >file; git add file; git commit -qm news; git tag v1
        git push -q origin main v1 :old' "$REMOTE"
    run agent_sh --profile p 'git fetch --prune; git ls-remote origin
        git show origin/main:file v1:file FETCH_HEAD:file; git branch -r'
    assert_status 0
    assert_output_has $'refs/tags/v1\nnews\nnews\nnews\n  origin/main'
    refused as_user git rev-parse -q --verify origin/old
    as_user git fsck
}

@test "deny beats allow, and a question that nobody answers is a no" {
    rules 'allow = git push origin *' 'deny = git push origin *:no' 'ask = git push origin *:maybe'
    run agent_sh --profile p 'git push origin main:yes
        git push origin main:no || git push origin main:maybe'
    assert_status 1
    assert_output_has "denied by"
    assert_output_has "did not agree"
    remote_has yes
    refused remote_has no
    refused remote_has maybe
}

@test "a match runs in / with the user's rights and environment, and the rest as the agent" {
    rules 'allow = id -un' 'allow = pwd' 'allow = printenv *' 'allow = ls /missing' 'allow = cat'
    run agent_sh --profile p 'id -un; env pwd; MINE=1 printenv MINE || printenv HOME
        echo typed | cat; ls /missing 2>/dev/null || echo $?; id -nu'
    assert_output_has $'tester\n/\n/home/tester\n2\nagent-'
}

@test "a program that the agent can write is never the one that runs" {
    rules 'allow = id -un'
    user_sh 'mkdir bin'
    USER_PATH=$PROJECT/bin:bin:$USER_PATH run agent_sh --profile p \
        "printf '#!/bin/sh\ntouch $MARKER\n' >bin/id; chmod +x bin/id; id -un"
    assert_equal "$output" tester
    [[ ! -e $MARKER ]]
}

@test "a command dies when the agent hangs up, and when the context ends" {
    rules 'allow = sleep 987'
    start_agent --profile p
    step 'sleep 987 >/dev/null 2>&1 & echo $! >~/pid'
    eventually pgrep -u tester -fx 'sleep 987'
    step 'kill $(cat ~/pid)'
    eventually refused pgrep -u tester -fx 'sleep 987'
    step 'sleep 987 >/dev/null 2>&1 &'
    eventually pgrep -u tester -fx 'sleep 987'
    stop_agent
    eventually refused pgrep -u tester -fx 'sleep 987'
}

@test "other git subcommands and unsafe options are refused, in a pattern and on request" {
    rules 'allow = git status'
    run agent --profile p -- true
    assert_output_has "only git push, git fetch and git ls-remote"
    rules 'allow = git fetch ...'
    run agent_sh --profile p "agentuser-request command git fetch '--upload-pack=touch $MARKER'"
    assert_output_has "cannot run as the user with --upload-pack"
    run agent_sh --profile p "agentuser-request command touch $MARKER"
    assert_output_has "did not agree"
    [[ ! -e $MARKER ]]
}

@test "hooks, includes, commondir and submodules that the agent writes run nothing as the user" {
    rules 'allow = git push origin *' 'allow = git fetch'
    user_sh 'git config include.path ../included; git config --global include.path "$PWD/included"
        touch included'
    # Named, so that no guard holds it back. The pre-push hook does run, as the agent.
    agent_sh --profile p --write included "mkdir hooks
        printf '#!/bin/sh\nid -un | grep -q ^agent- || touch $MARKER\n' >hooks/pre-push
        chmod +x hooks/pre-push; cp hooks/{pre-push,reference-transaction}
        for key in core.fsmonitor core.sshCommand credential.helper filter.x.clean; do
            git config -f draft \$key $PROJECT/hooks/pre-push; done
        git config -f draft core.hooksPath $PROJECT/hooks
        git config -f draft remote.origin.pushurl host:path; cat draft >included
        echo '* filter=x' >.gitattributes
        git config -f .gitmodules submodule.s.url 'ext::touch $MARKER'
        mkdir fake; cp -r .git/{HEAD,refs,objects} fake; cp included fake/config
        echo ../fake >.git/commondir || true
        git push origin main:one || true; git fetch || true; rm -f .git/commondir"
    remote_has one
    [[ ! -e $MARKER ]]
    as_user git push origin main:two || true
    [[ -e $MARKER ]]
}

@test "a repository that the agent made is no remote, and git in it runs as the agent" {
    rules 'allow = git push ...'
    user_sh 'git remote add inside "$PWD/inside"'
    run agent_sh --profile p "for name in inside fake; do git init -q --bare \$name
            printf '#!/bin/sh\ntouch $MARKER\n' >\$name/hooks/pre-receive
            chmod +x \$name/hooks/pre-receive; git push \$name main || true; done
        git clone -q . nested; cd nested; git remote set-url origin $REMOTE
        git push origin main:nested || agentuser-request command git push origin main:nested"
    assert_output_has "transport 'file' not allowed"
    assert_output_has '"fake" is no remote'
    assert_output_has "nested repository"
    refused remote_has nested
    [[ ! -e $MARKER ]]
}

@test "symlinks and alternates in .git lead the user's git nowhere" {
    rules 'allow = git push origin *' 'allow = git fetch'
    user_sh 'echo mine >~/precious; git init -q ~/secret; cd ~/secret
        git commit -q --allow-empty -m secret'
    secret=$(as_user git -C "$USER_HOME/secret" rev-parse HEAD)
    objects=$USER_HOME/secret/.git/objects
    agent_sh --profile p "ln -s $USER_HOME/precious .git/FETCH_HEAD; git fetch || true
        echo $objects >.git/objects/info/alternates
        mkdir -p .git/objects/${secret:0:2}
        ln -s $objects/${secret:0:2}/${secret:2} .git/objects/${secret:0:2}/
        git push origin main:fine; git push origin $secret:refs/heads/leak || true"
    remote_has fine
    refused remote_has leak
    assert_equal "$(cat "$USER_HOME/precious")" mine
    as_user git push origin "$secret:refs/heads/leak"
}

@test "a command runs once the user agrees, whether a pattern asks or the agent does" {
    rules 'ask = git push origin *'
    user_sh 'sed -i s/1s/20s/ ~/.config/agentuser/profiles/p.ini'
    start_agent --profile p
    for script in 'git push origin main:asked' 'agentuser-request command touch /home/tester/marker'; do
        eventually as_user agentuser approve --answer once &
        step "$script"
        wait $!
    done
    remote_has asked
    assert_equal "$(stat -c %U "$MARKER")" tester
}

@test "a linked work tree pushes its own branch" {
    rules 'allow = git push origin HEAD'
    user_sh 'git worktree add -q -b side ~/side'
    cd "$USER_HOME/side"
    agent_sh --profile p 'git commit -q --allow-empty -m side; git push origin HEAD'
    assert_equal "$(remote_has side)" "$(as_user git rev-parse HEAD)"
}

@test "a program in a directory that was granted during the run never runs, even after a revoke" {
    rules 'allow = id -un'
    user_sh 'mkdir ~/tools'
    USER_PATH=$USER_HOME/tools:$USER_PATH start_agent --profile p
    as_user agentuser grant "$CONTEXT" --write "$USER_HOME/tools"
    step "cd $USER_HOME/tools; printf '#!/bin/sh\ntouch $MARKER\n' >id; chmod +x id"
    assert_equal "$(step 'id -un')" tester
    as_user agentuser revoke "$CONTEXT" --write "$USER_HOME/tools"
    assert_equal "$(step 'id -un')" tester
    [[ ! -e $MARKER ]]
}

@test "once runs a command once, however many copies wait" {
    rules 'ask = mktemp /home/tester/ran.XXXXXX'
    user_sh 'sed -i s/1s/20s/ ~/.config/agentuser/profiles/p.ini'
    start_agent --profile p
    threads() { find "/proc/$(pgrep -u tester -x agentuser-broke)"/task/*/wchan -exec grep -l futex {} +; }
    three_wait() { (($(threads | wc -l) == 3)); }
    step 'for i in 1 2 3; do (mktemp /home/tester/ran.XXXXXX || :; touch done$i) &>/dev/null & done'
    eventually three_wait
    run as_user agentuser approve "$CONTEXT" --answer once
    all_done() {
        as_user agentuser approve "$CONTEXT" --answer no
        [[ -e done1 && -e done2 && -e done3 ]]
    }
    eventually all_done
    assert_equal "$(find "$USER_HOME" -name 'ran.*' | wc -l)" 1
    assert_output_has "run a command as you: mktemp"
}

@test "a child pushes, unless it cannot read the repository" {
    rules 'allow = git push origin *'
    agent_sh --profile p 'agentuser run git push origin main:childs'
    remote_has childs
    refused agent_sh --profile p 'agentuser run --hide .git/objects git push origin main:blind'
    refused remote_has blind
}

@test "each command that runs as the user is in the audit trail, and none runs past its limit" {
    rules 'allow = touch *' 'allow = true'
    run agent_sh --profile p "for i in {1..1000}; do env true; done; touch $MARKER"
    assert_output_has "audit trail is used up"
    [[ ! -e $MARKER ]]
    context=$(as_user agentuser files --json | jq -r .context)
    assert_equal "$(as_user agentuser log --json "$context" | grep -c '"event": *"broker-run"')" 1000
}
