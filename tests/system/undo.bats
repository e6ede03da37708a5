#!/usr/bin/env bats
# What the warden records and saves, and that a revert brings it back.
# variants: auto acl basic auto@tmpfs auto@overlay basic@overlay
# shellcheck disable=SC2016 # scripts for other shells

load helpers

teardown() {
    [[ -z ${SMALL_DISK-} ]] || umount -l "$SMALL_DISK"
    common_teardown
}

# A repository with all that a revert has to bring back, much of it not in git.
make_project() {
    mkdir src
    cp -r "$SOURCE"/{agentuser/base,docs} src
    chown -R tester: src
    user_sh 'echo "*.o" >.gitignore; echo old >edited'
    make_repository
    user_sh 'echo new >edited; echo u >untracked; echo o >ignored.o; ln src/base/map.c src/twin
        ln -s nowhere dangling; mkfifo pipe; mkdir -p empty/nest; echo r >fixed; chmod 400 fixed
        setfattr -n user.note -v hello untracked src; setfacl -m u:peer:r edited
        setfacl -d -m u:peer:rx empty; touch -d 2001-02-03 ignored.o'
    remember --content --times .
}

assert_reverts() {
    as_user agentuser revert --yes "$@"
    assert_unchanged
}

# The changes, as "modified a, created b".
changes() {
    as_user agentuser files --json |
        jq -r '[.files[] | "\(.change) \(.path | sub(".*/project/"; ""))"] | join(", ")'
}

# use_profile LINE...: the user's profile `own`.
use_profile() {
    user_sh 'mkdir -p ~/.config/agentuser/profiles
        printf "%s\n" "$@" >~/.config/agentuser/profiles/own.ini' "$@"
}

has_no_tag() {
    [[ -e $1 ]] && refused tag_of "$1"
}

@test "a repository is identical after rm -rf of all in it and a revert" {
    make_project
    run agent -- sh -c 'rm -rf ./* ./.git'
    assert_equal "$(ls)" ''
    [[ ! -e .git/objects ]]
    assert_reverts
    # overlayfs itself parts the names of a lower file.
    [[ ${HOMES-} == overlay || src/base/map.c -ef src/twin ]]
    as_user git fsck
}

@test "git reset --hard and git clean -fdx are reverted" {
    make_project
    agent_sh 'git reset -q --hard; git clean -qfdx'
    assert_equal "$(cat edited)" old
    [[ ! -e ignored.o && ! -e untracked ]]
    assert_reverts --keep-times
}

@test "a revert that is killed half-way completes when it is run again" {
    user_sh 'mkdir a z; cd a; seq 3000 | xargs touch; echo last >../z/last'
    remember --content --times .
    agent_sh 'rm -r a z'
    become tester
    "${BECOME[@]}" agentuser revert --yes >/dev/null 3>&- &
    until [[ -e a/1 ]] || ! kill -0 $!; do :; done
    kill -KILL $! || true
    wait $! || true
    assert_reverts
}

@test "calls that take the kernel long, as a copy-up of a large file does, are reverted" {
    user_sh 'head -c 40M /dev/zero | tee moved closed >cut'
    remember --content --times .
    agent_sh 'mv moved there; chmod 600 closed; perl -e "truncate q(cut), 39 << 20 or die"'
    assert_reverts
}

@test "a directory that was there before the run is moved, and moved back" {
    user_sh 'mkdir -p old/inner; echo text >old/inner/file; ln -s inner/file old/link'
    remember --content --times .
    # A lower layer's directory cannot be renamed, so mv copies it.
    [[ ${HOMES-} != overlay ]] || refused as_user one-call rename old new
    agent_sh 'mv old new; echo more >>new/link'
    assert_equal "$(ls) $(xargs <new/inner/file)" 'new text more'
    assert_reverts
}

@test "each kind of change to one name of a hard-linked file is reverted" {
    user_sh 'for name in written removed moved closed linked; do
        echo old >$name; ln $name $name.twin; done'
    remember --content --times .
    agent_sh 'rm removed; mv moved there
        # ACL grants give no right to these.
        set +e; echo new >>written; chmod 600 closed; ln linked third; true'
    assert_reverts
}

@test "a file saved by rename is modified, has no tag, and gets its old text back" {
    user_sh 'echo old >file'
    remember --content --times .
    agent_sh 'echo new >draft; mv draft file'
    has_no_tag file
    assert_equal "$(changes)" 'modified file'
    assert_reverts --keep-times
}

@test "tags appear while the agent runs, and follow a rename" {
    user_sh 'echo old >mine'
    start_agent
    step 'mkdir d; touch a; mv a b; echo new >draft; mv draft mine; touch last'
    eventually tag_of last
    eventually tag_of b
    assert_equal "$(tag_of b) $(tag_of d)" "$CONTEXT $CONTEXT"
    eventually has_no_tag mine
}

@test "what the user does during a run is not the agent's" {
    user_sh 'echo 1 | tee edited removed moved shared'
    start_agent
    step 'echo agent >>shared; touch made'
    user_sh 'echo 2 >>edited; rm removed; mv moved there; mkdir new; echo 2 >new/file'
    step 'cat edited there new/file; touch also'
    stop_agent
    assert_equal "$(changes)" 'created also, created made, modified shared'
    has_no_tag new/file
    as_user agentuser revert --yes
    assert_equal "$(echo *) $(cat edited shared | xargs)" 'edited new shared there 1 2 1'
}

@test "the user's later edit of a modified file is a conflict, by an editor's rename too" {
    user_sh 'echo old | tee appended saved plain'
    agent_sh 'echo agent | tee appended saved plain new'
    user_sh 'echo user >>appended; echo user >draft; mv draft saved; cp -a new copy'
    run as_user agentuser revert --yes --json
    assert_status 1
    assert_equal "$(jq -c '[.files[].conflict]' <<<"$output")" \
        '["changed_since",null,null,"changed_since"]'
    assert_equal "$(cat appended saved plain copy | xargs)" 'agent user user old agent'
}

@test "the user's write right after the end is a conflict, by a descriptor from before it too" {
    local held
    user_sh 'echo old >log'
    sink_homes_once
    exec {held}>>log
    agent_sh 'echo agent >>log'
    echo user >&"$held"
    exec {held}>&-
    refused as_user agentuser revert --yes
    assert_equal "$(xargs <log)" 'old agent user'
}

@test "all is reverted after the keeper is killed in the middle of changes" {
    user_sh 'for i in {1..300}; do echo "$i" >"f$i"; done'
    remember --content .
    start_agent
    step '(while :; do for i in {1..300}; do
        echo x >>"f$i"; echo y >"n$i"; mv "f$i" "g$i"; mv "n$i" "f$i"; done; done) &>/dev/null &'
    eventually test -e g20
    kill -KILL "$(one-call listener "$STATE/live/$ACCOUNT/keeper")"
    run stop_agent
    as_user agentuser gc
    assert_reverts
}

@test "at the limit of saved versions a change is refused, and nothing is lost" {
    use_profile '[profile]' 'saved-limit = 100K'
    user_sh 'head -c 60K /dev/urandom | tee one >two'
    remember --content --times .
    run agent_sh --profile own 'rm one; ! rm two && ! echo x >two && touch new'
    assert_status 0
    assert_output_has "refused a change to $PROJECT/two"
    assert_output_has saved-limit
    assert_equal "$(echo *)" 'new two'
    assert_reverts
}

@test "when the store's disk is full a change is refused, and nothing is lost" {
    user_sh 'mkdir -p ~/.local/state; head -c 600K /dev/urandom | tee one >two'
    SMALL_DISK=$USER_HOME/.local/state
    mount -t tmpfs -o "size=1M,mode=700,uid=$(id -u tester)" small "$SMALL_DISK"
    remember --content --times .
    run agent_sh 'rm one; ! rm two && ! echo x >two'
    assert_status 0
    assert_output_has "refused a change to $PROJECT/two"
    assert_output_has 'No space left'
    assert_reverts
}

@test "the agent cannot reach the store, even with the home directory in a zone" {
    user_sh 'echo old >file'
    start_agent --write "$USER_HOME"
    step 'rm file'
    local store=$USER_HOME/.local/state/agentuser/contexts/$CONTEXT
    user_sh 'cat "$1"/saved/*; : >>"$1/journal"' "$store"
    refused step "cat $store/saved/*"
    refused step "echo >>$store/journal"
    refused step "mv $USER_HOME/.local $USER_HOME/moved"
    stop_agent
    as_user agentuser revert --yes
    assert_equal "$(cat file)" old
}

@test "a descriptor of a removed file does not lead to its saved version" {
    user_sh 'echo old | tee written dated'
    remember --content --times .
    agent_sh 'exec 5<written 6<dated; rm written dated
        echo new >/proc/self/fd/5 || true; touch /proc/self/fd/6 || true'
    assert_reverts
}

@test "files that no-undo covers are listed as exempt, and left without a conflict" {
    use_profile '[paths]' 'no-undo = cache'
    user_sh 'mkdir cache; echo old | tee cache/changed cache/gone file moved'
    agent_sh --profile own 'echo new | tee cache/changed file; mv moved cache; rm cache/{gone,moved}'
    assert_equal "$(as_user agentuser files --json | jq -c '[.files[].exempt]')" \
        '[true,true,false,false]'
    run as_user agentuser revert --yes
    assert_status 0
    assert_output_has 'left 2 changes that no-undo exempts'
    assert_output_lacks conflict
    assert_equal "$(cat cache/* file moved | xargs)" 'new old old'
}

@test "with --no-undo nothing is saved, and new files are still tagged and reverted" {
    user_sh 'echo old >file'
    agent_sh --no-undo 'echo new >>file; touch made'
    tag_of made
    assert_equal "$(find "$USER_HOME/.local" -path '*/saved/*')" ''
    run as_user agentuser revert --yes
    assert_equal "$(echo *) $(xargs <file)" 'file old new'
}

@test "reverting a new hard link leaves the user's file with one name, and redo links it again" {
    user_sh 'echo mine >file'
    agent_sh 'ln file twin'
    as_user agentuser revert --yes
    assert_equal "$(stat -c %h file)" 1
    as_user agentuser redo --yes
    [[ ./file -ef twin ]]
}

@test "a renamed file comes back after someone else has replaced, edited or removed it" {
    user_sh 'for name in a b c d; do echo "old $name" >$name; done'
    remember --content .
    agent_sh 'mv a b; mv c edited; mv d removed'
    user_sh 'echo mine >new; mv new b; echo mine >>edited; rm removed'
    as_user agentuser revert --yes --force
    assert_unchanged
    as_user agentuser redo --yes
    assert_equal "$(echo *) $(cat b edited | xargs)" 'b edited mine old c mine'
}

@test "a file that a rename replaced comes back even if the renamed one is lost" {
    user_sh 'head -c 2M /dev/zero >large; echo old >file'
    agent_sh 'mv large file'
    user_sh 'echo mine >new; mv new file'
    run as_user agentuser revert --yes --force
    assert_status 1
    assert_output_has 'left large: it is not revertible'
    assert_equal "$(cat file)" old
}

@test "restoring a hard link leaves the mode that the user has set through another" {
    user_sh 'echo old >file; chmod 644 file; ln file twin'
    agent_sh 'rm twin'
    user_sh 'chmod 600 file'
    as_user agentuser revert --yes
    assert_equal "$(stat -c %a file twin | xargs) $(cat twin)" '600 644 old'
}

@test "a change of group alone is reverted, redone and reverted again" {
    user_sh 'echo old >file; chgrp crew file'
    agent_sh 'touch model; chgrp --reference model file; rm model'
    for _ in 1 2; do
        as_user agentuser revert --yes
        assert_equal "$(stat -c %G file)" crew
        as_user agentuser redo --yes
        assert_equal "$(stat -c %G file)" tester
    done
}

@test "a file gets its group back though the agent went on to change it" {
    user_sh 'echo old >file; chgrp crew file'
    remember --content .
    start_agent
    step 'chgrp "$(id -g)" file'
    as_user agentuser checkpoint
    step 'echo new >file'
    stop_agent
    assert_equal "$(stat -c %G file)" tester
    assert_reverts
}

@test "a directory comes back with its files under a default ACL that forbids writing" {
    user_sh 'mkdir -p top/gone; echo old >top/gone/file; setfacl -d -m u::rx top'
    remember --content .
    agent_sh 'rm -r top/gone'
    assert_reverts
}

@test "hard links are joined again though the name that stayed is in a closed directory" {
    user_sh 'mkdir one other; echo old >one/file; ln one/file other/twin'
    agent_sh 'mv other/twin twin; mv twin other; mv one/file file; chmod 600 other'
    as_user agentuser revert --yes
    [[ ${HOMES-} == overlay || one/file -ef other/twin ]]
    assert_equal "$(<one/file)" old
}

@test "hard links are joined again though their time has changed since, and keep a new one" {
    user_sh 'echo old >file; ln file twin; touch -d 2001-02-03 file'
    agent_sh 'rm twin'
    user_sh 'touch file'
    as_user agentuser revert --yes
    [[ ${HOMES-} == overlay || (./file -ef twin && $(date -r file +%Y) != 2001) ]]
    assert_equal "$(cat file twin | xargs)" 'old old'
    assert_equal "$(as_user agentuser files --json | jq -c .files)" '[]'
}

@test "a write through a hard link that was then removed is redone for its other names" {
    user_sh 'echo old >file; chmod 644 file; ln file twin'
    # ACL grants give no right to the first two.
    agent_sh 'set +e; echo new >>twin; chmod 600 twin; rm twin'
    local left
    left="$(stat -c %a file) $(xargs <file)"
    for _ in 1 2; do
        as_user agentuser revert --yes
        assert_equal "$(stat -c %a file twin | xargs) $(cat file twin | xargs)" '644 644 old old'
        as_user agentuser redo --yes
        assert_equal "$(echo *) $(stat -c %a file) $(xargs <file)" "file $left"
    done
}
