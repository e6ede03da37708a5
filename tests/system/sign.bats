#!/usr/bin/env bats
# Signing with the user's key: real ssh-keygen, ssh-agent and gpg. Signatures are verified outside.
# shellcheck disable=SC2016 # scripts for other shells

load helpers

setup() {
    common_setup
    make_repository
    user_sh 'mkdir -m 700 ~/.ssh; ssh-keygen -q -t ed25519 -N "" -f ~/.ssh/sign
        echo "tester@localhost namespaces=\"git\" $(cat ~/.ssh/sign.pub)" >~/signers
        git config --global gpg.format ssh; git config --global user.signingKey "~/.ssh/sign"
        git config --global gpg.ssh.allowedSignersFile ~/signers'
}

teardown() {
    if [[ -d $USER_HOME/.gnupg ]]; then as_user gpgconf --kill all; fi
    common_teardown
}

# A letter for each commit, newest first: G if its signature is good, N if it has none.
verdicts() {
    as_user git log --format=%G? "$@" | tr -d '\n'
}

# submit TEXT: the agent offers it for signing, as git would.
submit() {
    step "printf '$1' | agentuser-request --status-fd=2 -bsau any"
}

@test "commit, amend, rebase, merge and tag are signed with an SSH key that stays outside" {
    user_sh 'git config --global tag.gpgSign true'
    agent_sh --sign 'change() { touch $1; git add $1; git commit -qm $1; }
        git switch -qc side; change a; git commit -q --amend -m better
        git switch -q main; change b; git rebase -q main side; git tag -a -m one v1
        git switch -q main; git merge -q --no-ff -m merged v1
        agentuser run -q git commit -q --allow-empty -m child
        if cat ~/.ssh/sign; then exit 1; fi'
    assert_equal "$(verdicts --topo-order)" GGGGN
    as_user git cat-file commit HEAD^ | grep -q ^mergetag
    as_user git verify-tag v1
    as_user git fsck --strict
    assert_equal "$(as_user agentuser log | grep -c 'sign a commit of the tree')" 6
    assert_equal "$(find "$USER_HOME" -name 'sign-??????')" ''
}

@test "a key in ssh-agent signs, named by its text or by a command" {
    user_sh 'git config --global user.signingKey "key::$(cat ~/.ssh/sign.pub)"'
    as_user ssh-agent bash -ec 'ssh-add -q ~/.ssh/sign; rm ~/.ssh/sign
        agentuser run -q --sign -- sh -ec "git commit -q --allow-empty -m one; ! ssh-add -l"
        git config --global --unset user.signingKey
        git config --global gpg.ssh.defaultKeyCommand "ssh-add -L"
        agentuser run -q --sign -- git commit -q --allow-empty -m two'
    assert_equal "$(verdicts)" GGN
}

@test "GPG signs with the key of the user's name, and a plain tag stays plain" {
    user_sh 'git config --global --unset gpg.format; git config --global --unset user.signingKey
        gpg -q --batch --passphrase "" --quick-gen-key "tester <tester@localhost>" ed25519
        gpgconf --kill all'
    agent_sh --sign 'git commit -q --allow-empty -m one; git tag -m one v1; git tag plain
        test "$(git log -1 --format=%G?)" = E; test -z "$(gpg -K)"'
    assert_equal "$(verdicts)" GN
    as_user git verify-tag v1
    assert_equal "$(as_user git cat-file -t plain)" commit
}

@test "only a well-formed commit or tag in the user's name is signed" {
    start_agent --sign
    id=$(as_user git rev-parse HEAD) me='tester <tester@localhost> 1 +0000'
    commit="tree $id\nauthor $me\ncommitter $me\n" tag="object $id\ntype commit\ntag v\n"
    submit "$commit\nfine\n" | grep -q 'BEGIN SSH SIGNATURE'
    submit "${tag}tagger $me\n\nfine\n" | grep -q 'BEGIN SSH SIGNATURE'
    for text in '' 'I owe you\n\n' "$commit" "$commit\na\\\\0b" "${commit}committer $me\n\n" \
        "tree 1\nauthor $me\ncommitter $me\n\n" "$tag\n" "certificate version 0.1\npusher $me\n\n"; do
        run submit "${text/\\\\/\\}"
        assert_output_has 'only a well-formed'
    done
    run submit "${tag}tagger tester <boss@localhost> 1 +0000\n\n"
    assert_output_has 'is not the user.name and user.email'
    refused step 'git config user.name boss; git commit --allow-empty -m two || exit 1'
    assert_equal "$(verdicts)" N
}

@test "neither the key nor the program is the agent's choice" {
    user_sh 'git config --global include.path "$PWD/included"; touch included'
    agent_sh --sign --write included 'printf "#!/bin/sh\ntouch /home/tester/marker\n" >signer; chmod +x signer
        ssh-keygen -q -t ed25519 -N "" -f own
        printf "[gpg \"ssh\"]\nprogram = $PWD/signer\n[user]\nsigningKey = $PWD/own\n" >included
        git commit -q --allow-empty -m one'
    agent_sh --sign --write included 'git commit -q --allow-empty -m two'
    user_sh 'git config --global --unset include.path; git config gpg.ssh.program "$PWD/signer"'
    run as_user agentuser run --sign -- git commit -q --allow-empty -m three
    assert_output_has "$PROJECT/signer is relative, or an agent can write it"
    as_user git config --unset gpg.ssh.program
    assert_equal "$(verdicts)" GGN
    [[ ! -e $USER_HOME/marker ]]
}

@test "with ask, each yes signs one commit" {
    user_sh 'printf "[services]\nask = sign\n" >~/p.ini'
    start_agent --profile "$USER_HOME/p.ini"
    for answer in once no; do
        as_user agentuser approve "$CONTEXT" --wait --answer $answer >"$WORK/asked" &
        step "git commit -q --allow-empty -m 'Say $answer' || true"
        wait $!
    done
    assert_equal "$(cat "$WORK/asked")" $'2  no  sign with your key: a commit\n   in the agent\'s own words: Say no'
    assert_equal "$(verdicts)" GN
}

@test "it is off by default, and the summary says so once if the user's git would have signed" {
    said() { as_user agentuser run "$@" 2>&1 | grep -c 'not signed'; }
    commit='git commit -q --allow-empty -m more'
    assert_equal "$(said sh -c "$commit")" 0
    user_sh 'git config --global commit.gpgSign true'
    assert_equal "$(said git branch other)" 0
    assert_equal "$(said sh -c "$commit; agentuser run -q $commit")" 1
    assert_equal "$(said --sign sh -c "$commit")" 0
    assert_equal "$(verdicts)" GNNNN
    run agent_sh 'git cat-file commit HEAD^ | agentuser-request --status-fd=2 -bsau any'
    assert_output_has 'that is off'
    refused agent_sh 'agentuser run --sign true || exit 1'
}

@test "a dry run and explain show it, and the administrator can forbid it" {
    as_user agentuser run --sign --dry-run | grep -q 'sign.*--sign'
    assert_equal "$(as_user agentuser explain --sign --service sign --json | jq -r .ruling)" allow
    printf '[services]\ndeny = sign\n' >>"$CONFIG"
    run agent --sign -- true
    assert_status 125
}

@test "a list of signers in ~/.ssh is spoken of only in a run that signs" {
    user_sh 'mkdir -p ~/.ssh; echo listed >~/.ssh/signers
        git config --global gpg.ssh.allowedSignersFile ~/.ssh/signers'
    run as_user agentuser run -- true
    [[ $output != *signers* ]]
    run as_user agentuser run --sign -- true
    assert_output_has "--read $USER_HOME/.ssh/signers shows it"
    run agent --sign --read "$USER_HOME/.ssh/signers" -- cat "$USER_HOME/.ssh/signers"
    assert_equal "$output" listed
}
