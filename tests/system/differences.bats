#!/usr/bin/env bats
# System calls act inside as they do outside, but for docs/differences.md, and each is journaled.
# SEED="FIRST COUNT" picks other seeds for the random ones.
# variants: auto acl
# shellcheck disable=SC2016 # scripts for other shells

load helpers

# holds FIRST COUNT
holds() {
    local first count
    read -r first count <<<"${SEED:-$*}"
    run compare-calls -m "$METHOD" tester "$first" "${count:-1}"
    assert_status 0
    [[ $output =~ of\ which\ [0-9]{2,}\ succeeded ]]
}

@test "random calls have the same outcomes inside, leave the same tree, and are reverted" {
    holds 1 3
}

@test "so they do beside a private zone, for whose sake each new file is trapped" {
    user_sh 'mkdir ~/Documents'
    holds 7 2
}

@test "the comparison names a call that fails only inside, and a change that is not reverted" {
    run compare-calls -m "$METHOD" -o --protect=. tester 1 1
    assert_status 1
    [[ $output =~ ^seed\ 1,\ call\ [0-9]+:\ .*\ gives\ E[A-Z]+,\ not\  ]]
    run compare-calls -m "$METHOD" -o --no-undo tester 1 1
    assert_status 1
}

@test "each difference that the comparison allows is in the documentation" {
    run compare-calls --differences
    ((${#lines[@]} > 0))
    for words in "${lines[@]}"; do
        grep -qF -- "- **$words**" "$SOURCE/docs/differences.md" || complain "not listed: $words"
    done
}

@test "a file or symlink with several names can be linked, also into a directory of the agent's" {
    user_sh 'mkdir tree; echo old >tree/file; ln -s file tree/link; cp -al tree first'
    remember --content .
    agent_sh 'ln -P tree/link link; mkdir -m 750 second; ln -P tree/file tree/link second'
    assert_equal "$(stat -c %h tree/file tree/link | xargs)" '3 4'
    assert_equal "$(dump second | head -n 1 | cut -d ' ' -f 3,4)" "mode=040750 user.agentuser.id=$(tag_of second)"
    as_user agentuser revert --yes
    assert_unchanged
}

@test "a file with several names can be renamed in a sticky directory, and out of it" {
    user_sh 'mkdir -m 1755 sticky; echo old >sticky/file; ln sticky/file twin'
    remember --content .
    agent_sh 'mv sticky/file sticky/moved; mkdir new; mv sticky/moved new'
    [[ new/moved -ef twin ]]
    as_user agentuser revert --yes
    assert_unchanged
}

@test "a directory that is made with the sticky bit is tagged" {
    agent -- python3 -c 'import os; os.mkdir("plain"); os.mkdir("sticky", 0o1777)'
    [[ -k sticky && -n $(tag_of plain) ]]
    assert_equal "$(tag_of sticky)" "$(tag_of plain)"
}

@test "a setgid directory keeps its bit when its ACL is set" {
    user_sh 'mkdir shared; chgrp crew shared; chmod 2775 shared'
    agent_sh 'setfacl -m o::x shared; mkdir shared/new; setfacl -m o::x shared/new'
    assert_equal "$(stat -c %a:%G shared shared/new | xargs)" '2771:crew 2751:crew'
}

@test "a file is followed though a call on its name has just failed" {
    user_sh 'echo old >file'
    remember --content .
    agent -- python3 -c 'if True:
        import contextlib, os, time
        for name in range(20):
            with contextlib.suppress(OSError):
                os.link("file", f"{name}/") if name % 2 else os.symlink("file", f"{name}/")
            fd = os.open(str(name), os.O_WRONLY | os.O_CREAT | os.O_EXCL)
            time.sleep(0.01)
            os.write(fd, b"late")'
    assert_equal "$(created_files | wc -l)" 20
    as_user agentuser revert --yes
    assert_unchanged
}

@test "a new file that is still open costs its directory no time, and is never taken for the user's" {
    user_sh 'mkdir -p top/inner dated; echo old | tee top/file top/inner/file dated/gone'
    remember --content --times .
    agent -- python3 -c 'if True:
        import contextlib, os
        os.unlink("top/file")
        for path in "top/file", "dated/new":
            os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        os.unlink("dated/gone")
        with contextlib.suppress(OSError):
            os.rename("top/inner", "top")'
    as_user agentuser revert --yes --keep-times
    assert_unchanged
}
