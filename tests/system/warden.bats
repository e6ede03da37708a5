#!/usr/bin/env bats
# What works, or is refused, only because the warden sees each change first.
# variants: auto acl basic auto@tmpfs auto@overlay basic@overlay

load helpers

changed_files() {
    as_user agentuser files --json "$@" | jq -r '.files[].path' | sort
}

@test "chmod, touch -d, cp -p, sed -i and git commit leave what a plain run leaves" {
    local work='chmod +x script; cp -p source over; cp -p source copy; sed -i s/old/new/ edited
        touch -d 2001-02-03 dated; chmod 700 inner; git add -A; git commit -q -m change'
    local describe='stat -c "%n %U:%G %a" *; stat -c %Y dated over copy; git ls-tree HEAD'
    user_sh 'mkdir inner; echo old | tee script source over edited dated >inner/file
        chmod 640 source; chmod 600 edited; touch -d 2002-03-04 source'
    make_repository
    user_sh "cp -a . ../plain; cd ../plain; $work"
    agent_sh "$work"
    assert_equal "$(user_sh "$describe")" "$(user_sh "cd ../plain; $describe")"
    assert_equal "$(as_user git status --porcelain)" ""
    refused grep -E ' (acl|default)=' <(dump .)
}

@test "what the user saves by rename or moves in can be edited in write and not in protect" {
    user_sh 'mkdir kept; echo old | tee saved >kept/saved'
    start_agent --protect kept
    step 'cat saved kept/saved; touch own kept/own; rm own kept/own'
    user_sh 'for top in . kept; do
            echo new >$top/saved.new; mv $top/saved.new $top/saved
            echo new >~/moved; chmod 666 ~/moved; mv ~/moved $top/moved
        done'
    for name in saved moved; do
        step "echo more >>$name"
        refused step "echo more >>kept/$name"
        refused step "rm -f kept/$name"
    done
    stop_agent
    assert_equal "$(changed_files)" "$PROJECT/moved"$'\n'"$PROJECT/saved"
    as_user agentuser revert --yes
    assert_equal "$(cat saved moved kept/saved kept/moved | xargs)" "new new new new"
}

@test "a directory that the user makes and later moves out of a zone is handed back there" {
    start_agent --protect .
    user_sh 'mkdir inner'
    step 'touch inner/made'
    user_sh 'mv inner ~'
    stop_agent
    assert_equal "$(stat -c '%U %a' ../inner ../inner/made | xargs)" "tester 755 tester 644"
}

@test "two contexts in a write zone edit each other's files, and each is charged with its own" {
    AGENT=one start_agent --name one
    AGENT=two start_agent --name two
    AGENT=one step 'echo 1 | tee first shared'
    AGENT=two step 'echo 2 >second'
    AGENT=one stop_agent
    AGENT=two step 'echo 2 >>shared'
    AGENT=two stop_agent
    assert_equal "$(created_files one)" "$PROJECT/first"$'\n'"$PROJECT/shared"
    assert_equal "$(created_files two)" "$PROJECT/second"
    assert_equal "$(changed_files two)" "$PROJECT/second"$'\n'"$PROJECT/shared"
}

@test "git's config is still guarded after the user saves it by rename" {
    make_repository
    start_agent
    as_user git config some.key value
    remember --content .git/config
    assert_equal "$(step 'git config some.key')" value
    refused step 'unlink .git/config'
    refused step 'ln .git/config link; echo >>link'
    step 'set +e; echo "[a] b = c" >>.git/config; git config some.key other; chmod 666 .git/config; :'
    stop_agent
    assert_unchanged
}

@test ".env is still hidden after the user saves it by rename" {
    user_sh 'git init -q; echo SECRET=1 >.env'
    start_agent
    user_sh 'echo SECRET=2 >.env.new; mv .env.new .env; grep -q SECRET .env'
    eventually refused step 'grep -q SECRET .env'
    for act in 'echo >>.env' 'unlink .env' 'one-call rename .env moved' 'ln .env link'; do
        refused step "$act"
    done
    assert_equal "$(<.env)" SECRET=2
}

@test "everyday git works with the guarded config, and complains of nothing" {
    user_sh 'mkdir -p a/read; touch file a/file a/read/file'
    make_repository
    user_sh 'git clone -q --bare . ../origin; git -C ../origin branch far
        git remote add origin ../origin; git fetch -q origin'
    remember --content .git/config
    start_agent --read a/read
    run step 'git branch one; git branch -m one two; git branch -q -d two; git switch -q far
        git mv file a/moved; git mv a/file back; git commit -q -m moved; git branch -m near'
    assert_status 0
    assert_equal "$output" ""
    stop_agent
    assert_equal "$(as_user git branch --format '%(refname:short)' | xargs)" "main near"
    assert_equal "$(as_user git ls-files | xargs)" "a/moved a/read/file back"
    [[ ! -e .git/config.lock ]]
    assert_equal "$(as_user git config branch.near.merge)" refs/heads/far
    as_user agentuser revert --yes
    assert_unchanged
    assert_equal "$(as_user git branch --format '%(refname:short)')" main
}

@test "an agent can neither set nor remove a tag" {
    user_sh 'touch users; setfattr -n user.agentuser.id -v x users; setfattr -x user.agentuser.id users'
    start_agent
    step 'touch own; setfattr -n user.other -v x users own'
    eventually tag_of own
    refused step 'setfattr -n user.agentuser.id -v "$AGENTUSER_CONTEXT" users'
    refused tag_of users
    for act in '-n user.agentuser.id -v forged' '-x user.agentuser.id'; do
        run step "setfattr $act own"
        assert_equal "$(tag_of own)" "$CONTEXT"
    done
}

@test "test -w tells the truth in each kind of zone" {
    local zone
    user_sh 'for zone in write protect private read; do
        mkdir -p $zone/inner; touch $zone/inner/{file,fixed}; chmod 444 $zone/inner/fixed; done'
    start_agent --protect protect --private private --read read
    for zone in write:file,directory protect:directory private:directory read:; do
        run step "cd ${zone%:*}/inner; said=() did=()
            for name in file fixed; do test -w \$name && said+=(\$name); done
            test -w . && said+=(directory)
            for name in file fixed; do echo 2>/dev/null >>\$name && did+=(\$name); done
            touch new 2>/dev/null && did+=(directory)
            IFS=,; echo \"${zone%:*}:\${said[*]} ${zone%:*}:\${did[*]}\""
        assert_equal "$output" "$zone $zone"
    done
}

@test "a setuid or setgid mode is refused on a file wherever it lies" {
    user_sh 'one-call create-setuid trial; test -u trial; rm trial'
    start_agent
    for top in . '~' '${TMPDIR:-/tmp}'; do
        step "touch $top/file; ln -sf file $top/link"
        for act in "chmod u+s $top/file" "chmod g+s $top/link" "one-call create-setuid $top/new"; do
            refused step "$act"
        done
    done
    refused step 'chmod g+s /usr'
}

@test "calls that the warden could not judge seem not to exist" {
    local act acts=('io-uring 1') getpid=20
    [[ $(uname -m) != x86_64 ]] || acts+=("i386 $getpid")
    user_sh 'touch file'
    start_agent
    for act in "${acts[@]}"; do
        user_sh "one-call $act"
        run step "one-call $act"
        assert_output_has "Function not implemented"
    done
}
