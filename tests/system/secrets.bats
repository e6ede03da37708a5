# Secrets by pattern: what is hidden, how it looks, and what an agent cannot do about it.
# variants: auto basic
# shellcheck disable=SC2016 # scripts for other shells
load helpers

# plant FILE...: each holds the word LEAK, and its name.
plant() {
    user_sh 'for file; do mkdir -p "$(dirname "$file")"; echo "KEY=LEAK $file" >"$file"; done' "$@"
}

# Makes the project too large to be searched before the command starts.
enlarge() {
    user_sh 'mkdir bulk; cd bulk; seq 1500 | xargs touch'
}

# readable [OPTION...]: the planted files that an agent can read, on one line.
readable() {
    agent "$@" -- grep -rls --exclude-dir=.git LEAK . 2>/dev/null | cut -c3- | LC_ALL=C sort | xargs
}

rules() {
    user_sh 'printf "%s\n" "[paths]" "$@" >~/p.ini' "$@"
}

@test "variants of .env and private keys are hidden at any depth, in a small project and a large one" {
    plant .env.example api/.env.test fixtures/test.key src/environment.js
    user_sh 'printf "%s\n" node_modules /config/ ".env*.local" >.gitignore'
    make_repository
    plant .env .env.local api/.env 'a b/c/d/.env.production' deploy/prod.env config/.env \
        config/ssl/server.key ops/id_ed25519 ops/.ssh/work ops/site.pem node_modules/x/.env
    user_sh 'echo "-----BEGIN CERTIFICATE----- LEAK" >ops/ca.pem; mkdir src/.env; cp .env src/.env/cfg'
    local shown='.env.example api/.env.test fixtures/test.key node_modules/x/.env ops/ca.pem'
    shown+=' src/.env/cfg src/environment.js'
    assert_equal "$(readable)" "$shown"
    enlarge
    user_sh 'rm ~/.local/state/agentuser/secrets'
    assert_equal "$(readable)" "$shown"
    run as_user agentuser run -- cat 'a b/c/d/.env.production'
    assert_output_lacks 'hidden'
    assert_output_lacks LEAK
    plant api/.env.local
    run as_user agentuser run -- cat api/.env.local
    assert_output_has 'and 6 more are hidden, as they may hold secrets'
    assert_output_lacks LEAK
    assert_equal "$(agent --read api/.env -- cat api/.env 2>/dev/null)" 'KEY=LEAK api/.env'
}

@test "they are hidden in a run from a subdirectory, and in a directory of several repositories" {
    plant one/api/.env.example two/.env.shared loose/.env.example
    (cd one && make_repository)
    (cd two && make_repository)
    plant one/.env one/api/.env two/config/master.key loose/.env
    assert_equal "$(readable)" 'loose/.env.example one/api/.env.example two/.env.shared'
    cd one/api
    run agent -- cat .env ../.env
    assert_output_lacks LEAK
}

@test "the user's own wildcards hold, also in a large ignored directory and after a resume" {
    plant data/z/deep/a.tfvars a/config/master.yml vault/k 'app/[id]/k' top.cred a/low.cred b.sql
    user_sh 'git init -q; echo data >.gitignore; cd data; seq 2500 | xargs touch'
    rules 'secret = *.tfvars' 'secret = config/master.yml' 'hide = **/vault/' 'secret = app/[id]/k' \
        'untracked-secret = ./*.cred'
    assert_equal "$(readable -p ~tester/p.ini --hide '*.sql')" a/low.cred
    plant later.sql
    assert_equal "$(readable --continue)" a/low.cred
}

@test "a rule is read as it was meant, and one that matches nothing is reported" {
    plant config/master.yml 'My Keys/k' other
    rules 'secret = “config/master.yml”' 'secret = My\ Keys' 'secret = confg/*.yml' 'secret = ~/.gone'
    run as_user agentuser run -p ~tester/p.ini -- grep -rls LEAK .
    assert_output_has 'p.ini:4: confg/*.yml matches no file'
    assert_output_has 'p.ini:5: ~/.gone matches no file'
    assert_equal "$(grep -c 'matches no file' <<<"$output")" 2
    assert_equal "$(grep '^\./' <<<"$output")" ./other
}

@test "a hidden file loads as an empty one, or the user hears that it cannot" {
    plant .env api/.env
    enlarge
    run agent_sh 'for file in .env api/.env; do
            source $file; env $(cat $file | xargs) true; python3 -c "open(\"$file\").read()"
        done; echo "started $KEY."'
    if [[ $LEVEL == basic ]]; then
        assert_status 1
        assert_output_has 'does not read as empty'
    else
        assert_equal "$output" 'started .'
    fi
    run as_user agentuser explain api/.env
    assert_output_has 'default.ini'
    assert_output_has 'It may hold secrets'
}

@test "a secret cannot be reached by another name" {
    plant deep/api/.env
    enlarge
    start_agent
    for act in 'ln deep/api/.env link' 'one-call rename deep/api/.env moved' \
        'one-call rename deep/api moved' 'one-call rename deep moved' 'echo >>deep/api/.env'; do
        refused step "$act"
    done
    assert_equal "$(step 'agentuser run -q -- cat deep/api/.env | grep -c LEAK || true' | tail -1)" 0
}

@test "an agent cannot unhide a secret for its next run, but its owner can commit it" {
    make_repository
    plant api/z/z/.env real.conf
    user_sh 'ln -s real.conf .env.local'
    agent_sh 'git config --global safe.directory "*"
        git update-index --add --cacheinfo "100644,$(echo x | git hash-object -w --stdin),api/z/z/.env"
        echo api >.gitignore; (cd api; seq 2100 | xargs touch); rm -f .env.local || true'
    assert_equal "$(readable)" ''
    user_sh 'git add -f api/z/z/.env'
    assert_equal "$(readable)" api/z/z/.env
    user_sh 'chmod 0 api/z'
    run agent -- ls
    assert_status 125
    assert_output_has "cannot look at $PROJECT/api/z/z/.env"
}

@test "an agent's own .env stays its own until the user changes it" {
    make_repository
    agent_sh 'mkdir t; echo KEY=LEAK | tee t/.env >.env; grep -q LEAK .env'
    assert_equal "$(readable)" '.env t/.env'
    plant .env forged.env
    as_user setfattr -n user.agentuser.id -v "$(tag_of t/.env)" forged.env
    assert_equal "$(tag_of .env)" "$(tag_of t/.env)"
    assert_equal "$(readable)" t/.env
}

@test "more secrets than a plan can hide stop the command" {
    user_sh 'mkdir keys; cd keys; for name in {1..1100}.key; do echo LEAK >$name; done'
    run agent -- cat keys/999.key
    assert_status 125
    assert_output_has 'hide their directories instead'
    assert_output_lacks LEAK
    assert_equal "$(readable --hide keys)" ''
}

@test "a refusal names the secret in the way, and says that the option would show it" {
    plant api/.env
    run as_user agentuser run -- mv api server
    assert_output_has 'refused to rename api: api/.env may hold secrets'
    assert_output_lacks --write
    run as_user agentuser run -- rm api/.env
    assert_output_has 'to show it and allow: --write api/.env'
}
