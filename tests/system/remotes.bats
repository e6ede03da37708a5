#!/usr/bin/env bats
# The shipped fragments for git and gh, against a real sshd and an HTTPS server of our own.
# shellcheck disable=SC2016 # scripts for other shells

load helpers
load servers

REMOTE=$USER_HOME/served/o/r.git

setup_file() {
    install_server openssh
}

setup() {
    common_setup
    make_repository
    user_sh 'git init -q --bare -b main "$1"; git push -q "$1" main
        mkdir -p ~/.config/agentuser/profiles
        printf "[profile]\nask-timeout = 1s\n" >~/.config/agentuser/profiles/default.ini' "$REMOTE"
}

teardown() {
    if [[ -n ${SERVER-} ]]; then
        kill "$SERVER"
        wait "$SERVER" || true
    fi
    common_teardown
}

serve_ssh() {
    user_sh 'mkdir -m 700 ~/.ssh; cd ~/.ssh
        for key in host id_ed25519; do ssh-keygen -q -t ed25519 -N "" -f $key; done
        cp id_ed25519.pub authorized_keys; echo "[127.0.0.1]:2222 $(cat host.pub)" >known_hosts'
    become tester
    "${BECOME[@]}" /usr/sbin/sshd -D -e -f /dev/null -h "$USER_HOME/.ssh/host" -o PidFile=none \
        -o ListenAddress=127.0.0.1:2222 -o KexAlgorithms=curve25519-sha256 2>"$WORK/sshd" 3>&- &
    SERVER=$!
    eventually grep -q listening "$WORK/sshd"
    as_user git remote add origin "ssh://127.0.0.1:2222$REMOTE"
}

# It wants the password or token "sesame", and logs each request of gh's to ~/requests.
serve_https() {
    user_sh 'openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
            -addext subjectAltName=DNS:localhost -keyout ~/key.pem -out ~/cert.pem 2>/dev/null
        git config --global http.sslCAInfo ~/cert.pem; git config --global credential.helper store
        echo https://me:sesame@localhost >~/.git-credentials
        git remote add origin https://localhost/o/r.git'
    python3 "$SOURCE/tests/system/forge-server.py" "$USER_HOME" >"$WORK/forge" 2>&1 3>&- &
    SERVER=$!
    eventually grep -q listening "$WORK/forge"
}

remote_has() {
    as_user git -C "$REMOTE" rev-parse -q --verify "$1"
}

local_remote() {
    as_user git remote add origin "$REMOTE"
}

# A colleague's commit arrives on a branch of the remote.
advance() {
    user_sh 'cd "$1"; git update-ref "refs/heads/$2" "$(git commit-tree -p "$2" -m theirs "$2^{tree}")"' \
        "$REMOTE" "$1"
}

push_and_pull() {
    refused agent_sh 'git push origin main:unaided || exit 1'
    start_agent -p git-push
    step 'git switch -qc fix; git commit -q --allow-empty -m one; git push -u origin fix'
    assert_equal "$(as_user git rev-parse --abbrev-ref '@{u}')" origin/fix
    advance fix
    step 'echo a >a; git add a; git commit -qm two; git pull --rebase; cd /; git -C ~/project push'
    assert_equal "$(as_user git -C "$REMOTE" log --format=%s fix)" $'two\ntheirs\none\nfirst'
}

@test "push -u, pull and push work over SSH, with a key that the agent cannot read" {
    serve_ssh
    push_and_pull
    refused step 'cat ~/.ssh/id_ed25519'
}

@test "push -u, pull and push work over HTTPS, with the user's credential helper" {
    serve_https
    push_and_pull
    refused step 'grep sesame ~/.git-credentials'
}

@test "git-fetch pulls in each usual form, and does not push" {
    local_remote
    user_sh 'git fetch -q; git branch -qu origin/main; mkdir sub'
    start_agent -p git-fetch
    for form in 'git pull' 'git pull --ff-only origin main' 'git -C sub pull -q'; do
        advance main
        step "$form"
        step "agentuser explain --json --command $form" | jq -e '.ruling == "allow"'
        assert_equal "$(as_user git rev-parse HEAD)" "$(remote_has main)"
    done
    refused step 'git push origin main:other || exit 1'
}

@test "a forced push or a deletion is asked about, however it is written" {
    local_remote
    user_sh 'git push -q origin main:kept; git fetch -q'
    start_agent -p git-push
    step 'git commit -q --amend --allow-empty -m other'
    for form in '-u origin +main' 'origin main --force' '-f' '--force-with-lease=main origin main' \
        'origin :kept' 'origin --delete kept' "-q origin $(printf %040d 0):kept"; do
        step "git push $form &>/tmp/said &"
        as_user agentuser approve "$CONTEXT" --wait --answer no
    done
    refused step 'git push --mirror origin || exit 1'
    refused step 'git push origin main:new +main || exit 1'
    assert_equal "$(as_user git -C "$REMOTE" log --format=%s main)" first
    remote_has kept
    step 'git push --force-with-lease origin main &>/tmp/said &'
    as_user agentuser approve "$CONTEXT" --wait --answer once
    eventually remote_has 'main^{/other}'
}

@test "a remote that the agent adds or changes is not where the user's git goes" {
    local_remote
    user_sh 'git init -q --bare ~/other.git'
    other=$USER_HOME/other.git
    run agent_sh -p git-push "git remote set-url origin $other; git push origin main:one
        git config branch.main.pushRemote $other; git config push.default current; git push
        git remote add new $other; git push new main"
    assert_output_has '"new" is no remote that the user had'
    remote_has one
    assert_equal "$(as_user git -C "$other" for-each-ref)" ''
}

@test "a command that nearly matches says so, and any other does not" {
    local_remote
    run agent_sh -p git-push 'git push --all origin'
    assert_output_has "this git runs without the user's rights: no pattern matches"
    assert_output_has 'allow = git push ['
    run agent_sh -p git-push 'git -c a.b=c push origin main'
    assert_output_has 'takes no -c'
    run agent_sh -p git-push 'git status -s; git clone -q . /tmp/copy; git -C /tmp/copy pull -q'
    assert_status 0
    assert_equal "$output" ''
}

@test "gh opens and shows a pull request, and reads no file of the user's" {
    serve_https
    user_sh 'echo private >~/diary'
    as_user GH_HOST=localhost GH_ENTERPRISE_TOKEN=sesame SSL_CERT_FILE="$USER_HOME/cert.pem" \
        agentuser run -q -p git-push,gh-pr -- bash -ec '
        git switch -qc fix; git commit -q --allow-empty -m one; git push -qu origin HEAD
        gh pr create --title "A fix" --body "$(printf -- "- one\n- two")" --draft
        echo "from a file" | gh pr create --body-file - --base=main -t Again
        gh pr view --json title
        for option in --body-file -F --recover --template; do
            if gh pr create -t x $option /home/tester/diary; then exit 1; fi
        done
        if gh pr view --json title --jq env.GH_ENTERPRISE_TOKEN; then exit 1; fi' >"$WORK/out"
    assert_equal "$(cat "$WORK/out")" \
        $'https://localhost/o/r/pull/7\nhttps://localhost/o/r/pull/7\n{"title":"Again"}'
    assert_equal "$(jq -c '.variables.input // empty | [.headRefName, .title, .body]' "$USER_HOME/requests")" \
        '["fix","A fix","- one\n- two"]'$'\n''["fix","Again","from a file\n"]'
}

@test "the user's pre-push hook runs as the agent, is told what git would tell it, and can stop the push" {
    local_remote
    user_sh 'mkdir sub; printf "%s\n" "#!/bin/sh" "echo \$(id -un | cut -c1-6) \$PWD \$* \$(cat)" "! test -e leak" \
        >.git/hooks/pre-push; chmod +x .git/hooks/pre-push'
    local old
    old=$(remote_has main)
    run agent_sh -p git-push 'git commit -q --allow-empty -m one; touch leak; git -C sub push -q origin main'
    assert_status 1
    assert_output_has "agent- $PROJECT origin $REMOTE refs/heads/main $(as_user git rev-parse main) refs/heads/main $old"
    assert_output_has 'the pre-push hook stopped the push'
    assert_equal "$(remote_has main)" "$old"
    agent_sh -p git-push 'git push -q --no-verify origin main:unchecked && rm leak && git push -q origin main &&
        git push -q origin main'
    assert_equal "$(remote_has main)" "$(as_user git rev-parse main)"
    remote_has unchecked
}

@test "a fetch checks objects if the user's git would" {
    local_remote
    user_sh 'git config --global transfer.fsckObjects true; cd "$1"
        git update-ref refs/heads/bad "$(git cat-file commit main | sed "s/ </</" |
            git hash-object -t commit -w --literally --stdin)"' "$REMOTE"
    run agent_sh -p git-fetch 'git fetch'
    assert_output_has missingSpaceBeforeEmail
    refused as_user git rev-parse -q --verify origin/bad
}

@test "git that needs the remote and cannot have the user's rights says why" {
    local_remote
    run agent_sh -p git-fetch 'git push origin main'
    assert_output_has 'no pattern matches it (agentuser-request command'
    for form in update 'show origin' 'prune origin'; do
        run agent_sh -p git-fetch "git remote $form"
        assert_output_has 'only git push, git fetch and git ls-remote can run as the user'
    done
    run agent_sh -p git-fetch 'git fetch --depth=1'
    assert_output_has 'cannot run as the user with --depth=1'
    run agent_sh -p git-fetch 'git remote show'
    assert_equal "$output" origin
}

@test "a revert says that what was pushed stays on the remote" {
    local_remote
    agent_sh -p git-push 'git push -q origin main:fix'
    run as_user agentuser revert --yes
    assert_output_has 'origin/fix is deleted (only here: the remote stays as it is)'
    remote_has fix
}

# forced OPTIONS: the agent forces main, and the user agrees. Sets `status` and `output`.
forced() {
    as_user agentuser approve "$CONTEXT" --wait --answer once >/dev/null &
    run step "git push --force-with-lease $1 origin main"
    wait $!
}

@test "push.useForceIfIncludes saves a colleague's commit that was fetched and not looked at" {
    local_remote
    advance main
    start_agent -p git-push
    step 'git commit -q --allow-empty -m mine; git fetch -q'
    refused as_user git push -n --force-with-lease --force-if-includes origin main
    forced --force-if-includes
    assert_output_has 'remote ref updated since checkout'
    as_user git config --global push.useForceIfIncludes true
    forced ''
    assert_output_has 'remote ref updated since checkout'
    remote_has 'main^{/theirs}'
    step 'git reset -q --hard origin/main; git commit -q --amend --allow-empty -m reworded'
    forced ''
    assert_status 0
    remote_has 'main^{/reworded}'
}

@test "a push has the user's push options, tags and upstream, and no option that the agent set" {
    local_remote
    user_sh 'git -C "$1" config receive.advertisePushOptions true
        printf "%s\n" "#!/bin/sh" "env | grep ^GIT_PUSH_OPTION | sort | xargs >>~/options" >"$1/hooks/pre-receive"
        chmod +x "$1/hooks/pre-receive"
        for key in followTags autoSetupRemote; do git config --global push.$key true; done
        git config --global push.pushOption dropped
        for value in "" ci.skip "a b"; do git config --add push.pushOption "$value"; done
        git push -q origin main:outside' "$REMOTE"
    start_agent -p git-push
    step 'git switch -qc fix; git commit -q --allow-empty -m one; git tag -m v1 v1; git push'
    remote_has v1
    assert_equal "$(as_user git rev-parse --abbrev-ref '@{u}')" origin/fix
    assert_equal "$(uniq -c "$USER_HOME/options" | xargs)" \
        '2 GIT_PUSH_OPTION_0=ci.skip GIT_PUSH_OPTION_1=a b GIT_PUSH_OPTION_COUNT=2'
    step 'git config --add push.pushOption merge; git push origin fix:other'
    refused grep merge "$USER_HOME/options"
}

@test "a push that the user's git would sign is refused, and one that it might sign is told of" {
    local_remote
    as_user git config --global push.gpgSign true
    run agent_sh -p git-push 'git fetch; git config push.gpgSign false; git push origin main:one'
    assert_output_has 'push.gpgSign wants it signed'
    refused remote_has one
    as_user git config push.gpgSign if-asked
    run as_user agentuser run -p git-push -- git push origin main:one
    assert_output_has 'push.gpgSign is if-asked'
    remote_has one
}

@test "a push stops for a submodule's unpushed commit if the user's git would check or push that" {
    local_remote
    user_sh 'git clone -q --bare . ~/lib.git; git -c protocol.file.allow=always submodule -q add ~/lib.git "a lib"
        git commit -qm lib; git push -q origin main
        git -C "a lib" commit -q --allow-empty -m unpushed; git commit -qam newer
        printf "#!/bin/sh\necho hooked\n" >.git/hooks/pre-push; chmod +x .git/hooks/pre-push'
    run as_user git push --recurse-submodules=check origin main
    assert_output_has $'not be found on any remote:\n  a lib'
    for setting in 'push.recurseSubmodules '{check,on-demand} 'submodule.recurse true'; do
        user_sh "git config --global $setting"
        run agent_sh -p git-push 'git push -q --no-verify origin main'
        assert_output_has $'not be found on any remote:\n  a lib'
        assert_output_has 'the user must push it'
        assert_output_lacks hooked
        refused remote_has 'main^{/newer}'
        user_sh "git config --global --unset ${setting% *}"
    done
    as_user git config push.recurseSubmodules only
    run agent_sh -p git-push 'git push origin main'
    assert_output_has 'push.recurseSubmodules is only'
    user_sh 'git config --global submodule.recurse true; git config push.recurseSubmodules no'
    agent_sh -p git-push 'git push -q origin main:unchecked'
    as_user git config push.recurseSubmodules check
    # What the remote has already is not checked again.
    user_sh 'git push -qn origin main'
    assert_equal "$(agent_sh -p git-push 'git push -q origin main' 2>&1)" hooked
    user_sh 'git -C "a lib" commit -q --allow-empty -m pushed; git -C "a lib" push -q; git commit -qam newest'
    start_agent -p git-push
    step 'git tag -m v1 v1; git push -q --follow-tags origin main; git push -q origin main'
    remote_has 'v1^{/newest}'
    as_user agentuser approve "$CONTEXT" --wait --answer once &
    step 'git push -q origin :unchecked'
    wait $!
    refused remote_has unchecked
}

@test "a token in the repository's own config pushes for the agent, which cannot use it itself" {
    serve_https
    local setting
    for setting in 'remote.origin.url https://me:sesame@localhost/o/r.git' \
        "http.https://localhost/.extraheader 'AUTHORIZATION: token sesame'"; do
        user_sh "rm -f ~/.git-credentials; git config --global credential.helper ''
            git remote set-url origin https://localhost/o/r.git; git config $setting"
        refused agent_sh 'git push origin main:unaided || exit 1'
        run agent_sh -p git-push 'git switch -qc "fix-$RANDOM"; git commit -q --allow-empty -m one
            git push -v -u origin HEAD; git fetch -v; git remote -v; cat .git/{config,FETCH_HEAD}'
        assert_status 0
        assert_output_lacks sesame
        assert_equal "$(remote_has "$(as_user git branch --show-current)")" "$(as_user git rev-parse '@{u}')"
        grep -q sesame .git/config
    done
}
