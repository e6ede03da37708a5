#!/usr/bin/env bats
# diff: patches that git applies, and how they are shown.
# variants: auto acl basic
# shellcheck disable=SC2016 # the scripts are for other shells

load helpers

# What git tracks of a tree: names, content, targets and who may execute.
tree_id() {
    user_sh 'cd "$1"; git add -A; git write-tree' "$1"
}

@test "git applies the patch of every kind of change, forwards and backwards" {
    user_sh 'seq 100 >edit; seq 9 >gone; seq 50 >moved; seq 60 >both; echo x >tool; : >empty-gone
        printf a >bare; ln -s edit link; echo f >becomes-link; echo f >becomes-dir; echo 1 >one
        echo 2 >two; mkdir dir; echo in >dir/in; head -c 70000 /dev/urandom >blob; echo s >sed
        printf "\0old" >blob-gone; echo o >"odd name"; printf "a\r\n" >crlf; echo p >private'
    make_repository
    user_sh 'cp -a . ../copy'
    before=$(tree_id ../copy)
    agent_sh 'echo 101 >>edit; rm gone empty-gone blob-gone; mv moved "moved é"; mv both both2
        echo more >>both2; chmod +x tool; : >empty; printf b >>bare; ln -sfn tool link
        ln -sf edit becomes-link; rm becomes-dir; mkdir becomes-dir; echo d >becomes-dir/d
        mv one swap; mv two one; mv swap two; mv dir dir2; printf "\0" >>blob; printf "\0" >blob-new
        sed -i s/s/t/ sed; echo p >>"odd name"; echo q >"$(printf "a\n\"b\\\\\t\377")"
        printf "b\r\n" >>crlf; chmod 600 private; mkfifo pipe; : >"empty too"'
    user_sh 'agentuser diff --binary >../patch; rm pipe; cd ../copy; git apply ../patch'
    assert_equal "$(tree_id ../copy)" "$(tree_id .)"
    user_sh 'git apply -R ../patch'
    assert_equal "$(tree_id .)" "$before"
    run cat ../patch
    assert_output_has 'rename from dir/in'
    assert_output_has '# private: its mode went from 0644 to 0600'
}

@test "git applies a binary patch in a SHA-256 repository" {
    user_sh 'git init -q --object-format=sha256; printf "\0a" >blob; printf "\0b" >gone; cp -a . ../copy'
    agent_sh 'printf c >>blob; rm gone; printf "\0d" >new'
    user_sh 'agentuser diff --binary >../patch; cd ../copy; git apply ../patch'
    assert_equal "$(tree_id ../copy)" "$(tree_id .)"
}

@test "a diff counts lines, names binary files, and flags what the user changed since" {
    user_sh 'seq 5 >a'
    agent_sh 'sed -i 2d a; echo 6 >>a; echo 7 >>a; printf "\0" >b; echo agent >c'
    user_sh 'echo user >>c'
    run as_user agentuser diff
    assert_output_has 'Binary files /dev/null and b/b differ'
    assert_output_has '# c: changed since'
    run as_user agentuser diff --stat -- a
    assert_output_has '+2      -1  a'
    assert_output_has '1 file changed'
    assert_equal "$(as_user agentuser diff --json | jq -c '[.files[] | [.added, .binary, .changed_since]]')" \
        '[[2,false,false],[0,true,false],[1,false,true]]'
}

@test "git's own files are left out unless they are named" {
    make_repository
    agent_sh 'echo x >.git/note; echo y >file'
    run as_user agentuser diff
    assert_output_lacks 'b/.git/note'
    assert_output_has 'left out 1 change in .git'
    run as_user agentuser diff -- .git
    assert_output_has '+++ b/.git/note'
}

@test "a terminal gets colour, the pager and escapes, and a pipe the exact bytes" {
    agent_sh 'printf "\033]0;title\a\n" >a'
    run as_user 'PAGER=sed s/^/paged:/' script -qec 'agentuser diff' /dev/null </dev/null
    assert_output_has $'paged:\e[32m+\\x1b]0;title'
    run as_user PAGER= NO_COLOR=1 script -qec 'agentuser diff' /dev/null </dev/null
    assert_output_has '+\x1b]0;title'
    assert_output_lacks $'\e'
    run as_user agentuser diff
    assert_output_has $'+\e]0;title\a'
}

@test "a guarded file in .git is always shown, while the agent still runs" {
    make_repository
    user_sh 'rm -r .git/hooks'
    start_agent
    step 'mkdir .git/hooks; echo evil >.git/hooks/pre-commit'
    run as_user agentuser diff
    assert_output_has $'+++ b/.git/hooks/pre-commit\n@@ -0,0 +1,1 @@\n+evil'
    assert_output_has 'git apply will refuse 1 path'
}
