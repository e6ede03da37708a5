#!/usr/bin/env bats
# What an agent can learn of its own context, and what the user is told of refusals.
# variants: auto acl
# shellcheck disable=SC2016,SC2088 # scripts and paths are for other shells to expand

load helpers

# summary [OPTION...] SCRIPT: a run that is not quiet. The script's own errors are dropped.
summary() {
    run as_user agentuser run --method "$METHOD" "${@:1:$#-1}" -- bash -c "exec 2>/dev/null; ${!#}; :"
    assert_status 0
}

# Everything that files and diff will tell the agent.
ALL='for form in files "files --json" diff "diff --json" "diff --stat" "diff --binary"; do
    agentuser $form || true; done'

@test "files and diff say inside what they say outside, with their flags" {
    local words
    user_sh 'mkdir src; echo old >src/a; echo gone >b; echo moved >c'
    start_agent --name job
    step 'echo new >>src/a; rm b; agentuser checkpoint --name half; mv c d; echo made >src/e'
    for words in files diff 'files job --json' 'diff --stat' 'diff --json -- src' \
        "files $CONTEXT --since half" 'diff --since 1 -- ./src/../d'; do
        assert_equal "$(step "agentuser $words")" "$(user_sh "agentuser $words 2>&1")"
    done
    run step 'cd src; agentuser files -- a; agentuser diff -- a'
    assert_equal "${lines[0]}" 'modified  -       a'
    assert_output_has $' old\n+new'
    run step 'agentuser diff --since never'
    assert_status 1
    run step 'agentuser files --yes'
    assert_status 2
}

@test "an agent sees no other context, and a child neither its parent's changes nor what is hidden from it" {
    user_sh 'mkdir mine theirs'
    agent --name earlier -- touch of-another
    start_agent
    run step 'agentuser files earlier'
    assert_status 2
    assert_equal "$(step 'agentuser files unknown')" "${output/earlier/unknown}"
    run step 'echo x >of-parent; agentuser run --hide theirs -- sh -c "echo y >mine/of-child
        agentuser files; agentuser diff; agentuser explain theirs; agentuser files $AGENTUSER_CONTEXT || :"'
    assert_output_has '+y'
    assert_output_has "hide $PROJECT/theirs"
    assert_output_has 'only its own context'
    assert_output_lacks of-parent
    run step "$ALL"
    assert_output_has of-parent
    assert_output_lacks of-child
    assert_output_lacks of-another
}

@test "a revoked path is gone from files and diff, with its old versions and the user's later edits" {
    user_sh 'mkdir vault; echo OLD >vault/plans; echo MOVED >vault/leaves; echo plain >enters'
    start_agent
    step 'echo more >>vault/plans; mv vault/leaves out; echo public >out; mv enters vault/entered'
    run step "$ALL"
    assert_output_has OLD
    as_user agentuser revoke "$CONTEXT" --read vault
    user_sh 'echo LATER >vault/plans; echo LATER >vault/entered'
    run step "$ALL"
    assert_output_has '+public'
    assert_output_has 'deleted   -       enters'
    [[ ! $output =~ OLD|MOVED|LATER|vault ]] || complain "$output"
    assert_equal "$(step 'agentuser files -- vault/plans')" \
        "$(step 'agentuser files -- vault/never' | sed s/never/plans/)"
}

@test "diff shows the agent's own files in a private zone, but no version of the user's" {
    user_sh 'mkdir ~/notes; echo OLD >~/notes/diary'
    agent_sh --write "$USER_HOME/notes" "echo more >>$USER_HOME/notes/diary"
    start_agent --continue --private "$USER_HOME/notes"
    step "cd $USER_HOME/notes; echo own >own; echo draft >held; cat held"
    step "(exec 5>>$USER_HOME/notes/held; sleep 60) >/dev/null 2>&1 &"
    user_sh 'cd ~/notes; echo LATER >new; mv -f new held'
    run step "$ALL"
    assert_output_has '+own'
    assert_output_has 'in a private zone'
    [[ ! $output =~ OLD|LATER ]] || complain "$output"
}

@test "a sensitive file cannot be read by deleting it and asking for the diff" {
    user_sh 'mkdir customers; echo NAMES >customers/list
        printf "[paths]\nsensitive = %s\n" "$PWD/customers" >~/careful.ini'
    run agent_sh -p "$USER_HOME/careful.ini" "rm customers/list; $ALL"
    assert_output_has 'deleted, but not shown: it may be sensitive'
    assert_output_lacks NAMES
    run as_user agentuser diff
    assert_output_has -NAMES
}

@test "secrets stay out of a diff inside, also those that an earlier run could read" {
    user_sh 'mkdir -p apps/web; echo TOKEN=1 >.env; echo TOKEN=2 >apps/web/.env'
    agent_sh --write .env --write apps/web/.env 'echo A=b | tee -a .env apps/web/.env >plain'
    run agent_sh --continue --hide .env --hide apps/web/.env "$ALL"
    assert_output_has +A=b
    [[ ! $output =~ TOKEN|\.env ]] || complain "$output"
}

@test "a secret that is found after the start stays out of a diff, also in a file that the agent made" {
    user_sh 'mkdir -p many z/web; touch many/{1..2000}'
    agent_sh 'echo TOKEN=fill-in >z/web/.env.local; echo A=b >plain'
    user_sh 'echo TOKEN=real >z/web/.env.local'
    run agent_sh --continue "cat z/web/.env.local; $ALL"
    assert_output_has +A=b
    [[ ! $output =~ TOKEN|\.env ]] || complain "$output"
    run agent --continue -- agentuser explain z/web/.env.local
    assert_output_has 'it looks empty'
}

@test "explain tells an agent the rule and how to ask, and not whether a hidden file exists" {
    user_sh 'mkdir data ~/.ssh ~/affair; touch data/a ~/.ssh/key ~/affair/letter
        ln -s "$PWD" ~/shortcut; ln -s ~/affair/letter link'
    start_agent --protect data --hide "$USER_HOME/affair" --net example.org
    run step 'agentuser explain data/a'
    assert_output_has "protect $PROJECT/data"
    assert_output_has 'agentuser-request write data/a --reason'
    assert_output_has '--write data/a'
    assert_equal "$(step 'agentuser explain --json data/a' | jq -c '[.read, .create, .change, .request]')" \
        '[true,true,false,"write"]'
    run step 'agentuser explain ~/.ssh/key'
    assert_output_has 'This is in your own home'
    assert_output_has 'agentuser-request read ~/.ssh/key'
    local form name
    for form in 'explain' 'explain --json' 'files --'; do
        run step "agentuser $form $USER_HOME/none/data"
        for name in .ssh/key affair/letter shortcut/data; do
            assert_equal "$(step "agentuser $form $USER_HOME/$name")" "${output//none\/data/$name}"
        done
    done
    run step 'agentuser explain; agentuser explain --json'
    assert_output_has "$PROJECT/data  (--protect)"
    [[ ! $output =~ affair|\.ssh|contexts/ ]] || complain "$output"
    assert_equal "$(step 'agentuser explain --host example.org --json' | jq -r .ruling)" allow
    assert_equal "$(step 'agentuser explain --json --host example.com' | jq -r .ruling)" deny
    as_user agentuser grant "$CONTEXT" --write data
    assert_equal "$(step 'agentuser explain --json data/a' | jq .change)" true
    run step 'agentuser explain -p ./mine.ini --children'
    assert_status 2
}

@test "the broker runs only commands that look, and no pager or diff of the agent's or the user's" {
    user_sh 'echo old >a; mkdir bin; for name in diff less git; do
        printf "#!/bin/sh\ntouch $PWD/ran\n" >bin/$name; chmod +x bin/$name; done'
    USER_PATH=$PROJECT/bin:$USER_PATH start_agent
    run step 'echo new >a; PAGER=less agentuser diff'
    assert_output_has +new
    [[ ! -e ran ]]
    for name in revert run log list checkpoint profile; do
        run as_user agentuser --for-agent "$CONTEXT" / $name
        assert_status 2
    done
}

@test "the summary names refused changes with an option that can be pasted, and then allows them" {
    local name option
    for name in data "it's \$HOME" $'back\\slash\nline'; do
        user_sh 'mkdir -p "top/$1"; echo old >"top/$1/a"' "$name"
        summary --protect top 'for file in top/*/a; do echo new >"$file"; done'
        assert_output_has 'refused to write top/'
        assert_output_has 'protect zone (--protect)'
        option=$(sed -n 's/.*; to allow: //p' <<<"$output")
        [[ $option == '--write '*top/* ]]
        run user_sh "agentuser run --protect top $option -- sh -c 'echo new >\"\$1\"' sh \"\$1\"" "top/$name/a"
        assert_status 0
        assert_output_lacks refused
        rm -r top
    done
}

@test "both are told why a directory with a secret or a guarded file stays, and what to do" {
    user_sh 'mkdir -p a/deep b/.vscode .vscode; touch a/code {b/,}.vscode/tasks.json'
    make_repository
    user_sh 'echo KEY=1 >a/deep/.env'
    summary 'git mv b c; git mv a d; git mv .vscode e; for it in a .vscode c .; do agentuser explain $it; done'
    [[ -e c/.vscode/tasks.json && -e a/code && -e .vscode/tasks.json ]]
    assert_output_has 'It cannot be renamed or removed, since a/deep/.env in it may hold secrets.'
    assert_output_has 'It cannot be renamed or removed, since .vscode/tasks.json in it is guarded.'
    assert_equal "$(grep -c 'cannot be renamed' <<<"$output")" 2
    assert_output_has 'refused to rename a: a/deep/.env may hold secrets'
    assert_output_has 'refused to rename .vscode: .vscode/tasks.json is guarded'
    assert_equal "$(grep -c 'which holds it in place; do that yourself$' <<<"$output")" 2
    agent_sh 'mkdir d; git mv a/code d'
    [[ -e d/code && $(<a/deep/.env) == KEY=1 ]]
}

@test "the summary names a rename that would put a file under a guard, unless mv then copied it" {
    METHOD=auto
    user_sh 'mkdir -p a/new; echo {} >a/new/tasks.json'
    make_repository
    summary 'git mv a/new a/.vscode'
    assert_output_has 'refused to rename a/new: a file in it would gain or lose a guard (use mv, which copies it'
    summary 'mv a/new a/.vscode'
    assert_output_has 'waiting: a/.vscode/tasks.json is new'
    assert_output_lacks refused
}

@test "a flood of refusals stays a few lines, and crowds out no other zone" {
    user_sh 'mkdir many one; touch many/{1..1100} one/a'
    summary --read many --protect one 'rm -f many/* many/1 one/a'
    assert_equal "$(grep -c refused <<<"$output")" 3
    assert_output_has 'and 997 more: read zone (--read); to allow: --write many'
    assert_output_has 'refused to delete one/a'
    summary --json --protect one 'rm one/a; rm one/a; chmod 600 one/a'
    assert_equal "$(jq -c '[.refused[] | .count, .paths, .zone, .option, .option_path]' <<<"${lines[-1]}")" \
        "[1,[\"$PROJECT/one/a\"],\"protect\",\"--write\",\"$PROJECT/one\"]"
    summary --continue true
    assert_output_lacks refused
}

@test "the summary names what a read-only mount or a hidden directory stopped, if the user could do it" {
    install -d -o tester /run/lock/site
    user_sh 'mkdir ~/other ~/both; mkdir -p lib/data'
    summary --read lib/data "echo >/run/lock/site/page; echo >$USER_HOME/other/notes; mv lib moved"
    rmdir /run/lock/site
    assert_output_has 'write /run/lock/site/page: outside the zones; to allow: --write /run/lock/site'
    assert_output_has 'write ~/other/notes: hide zone (built in: the homes); to allow: --write ~/other'
    assert_output_has 'rename lib: lib/data is a read zone (--read), which holds it in place'
}

@test "the summary names a change in an ask zone that got no yes" {
    user_sh 'mkdir docs; touch docs/a; printf "[profile]\nask-with = /bin/false\n" >~/no.ini'
    summary -p "$USER_HOME/no.ini" --ask docs 'rm docs/a'
    assert_output_has 'refused to delete docs/a: ask zone (--ask); to allow: --write docs'
}

@test "probes, caches and what the user may not do either are left out of the summary" {
    user_sh 'mkdir tool ~/both; echo "x = 1" >tool/module.py'
    summary --read tool "mkdir tool/__pycache__; test -w tool; mkdir -p tool /usr/bin; ln tool/module.py .
        rm -f tool/none; touch /etc/passwd /usr/new; echo >/dev/null; echo >/tmp/own
        echo >~/both/a || { mkdir ~/both; echo >~/both/a; }"
    assert_output_lacks refused
}
