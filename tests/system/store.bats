#!/usr/bin/env bats
# The store knows each version by its content: to find damage, to share, and to judge conflicts.
# variants: auto acl basic
# shellcheck disable=SC2016,SC2154 # scripts for other shells; bats sets $output

load helpers

STORES=$USER_HOME/.local/state/agentuser/contexts
MIB=$((1 << 20))

# listed NAME FIELD
listed() {
    as_user agentuser list --all --json | jq -r --arg name "$1" ".contexts[] | select(.name == \$name).$2"
}

# flip TEXT: changes a byte in each stored file with that text, and keeps its size and time.
flip() {
    local files
    mapfile -t files < <(grep -rlF "$1" "$STORES"/*/{saved,left} 2>/dev/null)
    ((${#files[@]})) || complain "no stored file holds '$1'"
    python3 -c 'import os, sys
for path in sys.argv[2:]:
    status = os.stat(path)
    with open(path, "r+b") as file:
        at = file.read().find(sys.argv[1].encode())
        if at >= 0:
            os.pwrite(file.fileno(), b"~", at)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))' "$1" "${files[@]}"
}

# conflicts VERB [OPTION...]: does it, and gives the like of "a damaged_version, b tied".
conflicts() {
    as_user agentuser "$1" --yes --json "${@:2}" |
        jq -r '[.files[] | select(.conflict) | "\(.path | sub(".*/project/"; "")) \(.conflict)"] | join(", ")'
}

# How many files of a MiB the user's stores hold, not counting hard links.
large_files() {
    find "$STORES/.." -type f -size ${MIB}c -printf '%i\n' | sort -u | wc -l
}

# make_equal NAME...: files with the same MiB of text, which ../original holds too.
make_equal() {
    user_sh 'seq 200000 | head -c 1M | tee "$@" >../original' "$@"
}

@test "a damaged version is a conflict, even by force, and the rest is reverted" {
    user_sh 'for name in edited large removed sound; do echo "old $name" >$name; done; seq 50000 >>large'
    agent_sh 'echo new | tee edited large sound; rm removed'
    flip 'old edited' && flip 'old large' && flip 'old removed'
    local expected='edited damaged_version, large damaged_version, removed damaged_version'
    assert_equal "$(conflicts revert --dry-run)" "$expected"
    assert_equal "$(conflicts revert)" "$expected"
    run as_user agentuser revert --yes --force
    assert_status 1
    assert_output_has 'edited: its saved version is damaged'
    assert_equal "$(echo *) / $(cat ./* | xargs)" 'edited large sound / new new old sound'
}

@test "a redo does not bring back a damaged version" {
    user_sh 'echo old | tee edited sound'
    agent_sh 'for name in edited made sound; do echo "new $name" >$name; done'
    as_user agentuser revert --yes
    flip 'new edited' && flip 'new made'
    assert_equal "$(conflicts redo)" 'edited damaged_version, made damaged_version'
    assert_equal "$(echo *) / $(cat ./* | xargs)" 'edited sound / old new sound'
}

@test "the user's version that a forced revert displaced has a checksum too" {
    user_sh 'echo old >file'
    agent_sh 'echo new >file'
    user_sh 'echo "my work" >file'
    as_user agentuser revert --yes --force
    flip 'my work'
    assert_equal "$(conflicts redo)" 'file damaged_version'
    assert_equal "$(cat file)" old
}

@test "diff names a damaged version and does not show it" {
    user_sh 'echo "old text" >file; echo fine >sound'
    agent_sh 'echo new | tee file sound'
    flip 'old text'
    run as_user agentuser diff
    assert_output_has damaged
    assert_output_lacks 'ld text'
    assert_output_has $'-fine\n+new'
}

@test "a damaged copy of the agent's version is passed over for the file itself" {
    user_sh 'echo old >file'
    agent_sh 'echo "new text" >file'
    flip 'new text'
    run as_user agentuser diff
    assert_output_has $'-old\n+new text'
}

@test "equal content is stored once, and comes back as separate files" {
    make_equal a b c d
    as_user chmod 600 b
    remember --content .
    agent_sh --name first 'rm a b; echo new >c'
    assert_equal "$(large_files)" 1
    agent_sh --name second 'rm d'
    assert_equal "$(large_files)" 1
    as_user agentuser revert --yes first
    assert_equal "$(stat -c %h a b c | xargs)" '1 1 1'
    user_sh 'echo mine | dd of=a conv=notrunc status=none'
    as_user agentuser revert --yes second
    as_user cp ../original a
    assert_unchanged
}

@test "gc of one context leaves the other whole, and of both frees the pool" {
    make_equal a b
    agent_sh --name first 'rm a'
    agent_sh --name second 'rm b'
    as_user agentuser keep first
    as_user agentuser gc
    assert_equal "$(as_user agentuser list --all --json | jq -r '.contexts[].name')" second
    assert_equal "$(large_files)" 1
    as_user agentuser revert --yes second
    cmp b ../original
    as_user agentuser redo --yes second
    as_user touch -d '31 days ago' "$STORES/$(listed second context)/journal"
    as_user agentuser gc
    assert_equal "$(find "$STORES/.." -type f -size +4096c)" ''
}

@test "a damaged version in the pool does not spoil a later one that is equal" {
    make_equal a b
    agent_sh --name first 'rm a'
    flip 123456
    agent_sh --name second 'rm b'
    assert_equal "$(conflicts revert second)" ''
    cmp b ../original
    assert_equal "$(conflicts revert first)" 'a damaged_version'
}

@test "list shows the room that each context takes" {
    make_equal a b c
    user_sh 'truncate -s 1G sparse; echo end >>sparse'
    agent_sh --name large 'rm a b c'
    agent_sh --name holes 'echo new >sparse'
    local large holes
    large=$(listed large size) holes=$(listed holes size)
    ((large >= MIB && large < MIB * 11 / 10)) || complain "three equal MiB take $large"
    ((holes > 0 && holes < MIB / 10)) || complain "a file of holes takes $holes"
    run as_user agentuser list
    [[ ${lines[0]} == *' SIZE '* ]]
    grep -E '^large .* 1(\.[01])? ?M' <<<"$output"
    as_user agentuser keep large
    (($(listed large size) < MIB / 10))
}

@test "diff shows the agent's own patch after the user edited or removed the file" {
    user_sh 'seq 3 >small; seq 5000 >large; seq 3 >gone'
    agent_sh 'sed -i s/^2$/agent/ small large gone; echo agent >made'
    local before
    before=$(as_user agentuser diff)
    assert_equal "$(grep -c '^+agent$' <<<"$before")" 4
    user_sh 'echo mine | tee -a small made; sed -i s/agent/mine/ large; rm gone'
    assert_equal "$(as_user agentuser diff | grep -v '^#')" "$before"
}

@test "a file that holds the agent's bytes is no conflict, whatever its inode and time" {
    user_sh 'echo old | tee copied touched large other'
    agent_sh 'echo new | tee copied touched other made; seq 50000 >large'
    user_sh 'for name in copied large made; do cp $name draft; mv draft $name; done
        touch -d tomorrow touched
        touch -r other draft; echo own >other; touch -r draft -d "1 second" other; rm draft'
    assert_equal "$(as_user agentuser files --json | jq -r '.files[] | select(.changed_since).path')" \
        "$PROJECT/other"
    assert_equal "$(conflicts revert)" 'other changed_since'
    assert_equal "$(echo *) / $(cat ./* | xargs)" 'copied large other touched / old old own old'
}

@test "contexts that are reverted newest first, and redone oldest first, have no conflict" {
    user_sh 'echo old | tee edited replaced removed renamed'
    remember --content .
    local work='echo $1 >>edited; sed -i s/$/$1/ replaced; mkdir -p new; echo $1 >>new/file'
    agent --name first -- bash -ec "$work; rm removed; mv renamed moved" bash 1
    agent --name second -- bash -ec "$work; echo again >removed; mv moved new" bash 2
    dump --content . >"$WORK/left"
    cat edited replaced new/file >/dev/null # so that the reverts give them new times
    as_user agentuser revert --yes second
    as_user agentuser revert --yes first
    assert_unchanged
    as_user agentuser redo --yes first
    as_user agentuser redo --yes second
    dump --content . | diff -u "$WORK/left" -
}
