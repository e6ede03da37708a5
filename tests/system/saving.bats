#!/usr/bin/env bats
# The journal and the saved versions where things go wrong or cost room: calls that fail,
# checkpoints, the limit, a full disk, hard links, and agentuser's own changes to files.
# variants: auto acl basic
# shellcheck disable=SC2016 # scripts for other shells

load helpers

teardown() {
    cd /
    [[ -z ${SMALL_DISK-} ]] || umount -l "$SMALL_DISK"
    common_teardown
}

revert() {
    as_user agentuser revert --yes "$@"
}

# The changes, as "modified a, created b".
changes() {
    as_user agentuser files --json |
        jq -r '[.files[] | "\(.change) \(.path | sub(".*/project/"; ""))"] | join(", ")'
}

# limit_to SIZE: the saved-limit of the user's profile `own`.
limit_to() {
    user_sh 'mkdir -p ~/.config/agentuser/profiles
        printf "[profile]\nsaved-limit = %s\n" "$1" >~/.config/agentuser/profiles/own.ini' "$1"
}

@test "after a directory's rename has failed, its target goes back to a checkpoint" {
    user_sh 'mkdir new out; echo user >out/file; echo other >new/other'
    agent_sh 'echo good >>out/file; agentuser checkpoint; ! mv -T new out && rm out/file'
    revert --to 1
    assert_equal "$(xargs <out/file)" 'user good'
}

@test "a directory's rename that fails does not make the user's edit in its target the agent's" {
    user_sh 'mkdir new out; echo other >new/other'
    start_agent
    step 'echo agent >out/file'
    as_user agentuser files
    user_sh 'echo user >draft; mv draft out/file'
    refused step 'mv -T new out'
    stop_agent
    refused revert
    assert_equal "$(cat out/file)" user
}

@test "what the user does to a path after the agent was refused there is not the agent's" {
    limit_to 8K
    user_sh 'head -c 60K /dev/urandom | tee written removed >replaced; echo small >source'
    start_agent --profile own
    refused step 'echo agent >written'
    refused step 'rm removed'
    refused step 'mv source replaced'
    as_user agentuser files
    user_sh 'echo user | tee -a written removed replaced source'
    stop_agent
    assert_equal "$(changes)" ''
}

# The kilobytes that saved versions take.
saved_size() {
    du -ck "$USER_HOME"/.local/state/agentuser/contexts/*/saved | tail -n 1 | cut -f 1
}

@test "a checkpoint that cannot save an open file leaves no mark and no copy" {
    limit_to 1700K
    user_sh 'head -c 300K /dev/urandom >first; head -c 600K /dev/urandom >second; echo 0 >small'
    remember --content .
    run agent_sh --profile own 'exec 5>>first 6>>second 7>>small
        for fd in 5 6 7; do echo 1 >&$fd; done
        ! agentuser checkpoint --name failed || exit
        exec 6>&-; agentuser checkpoint --name sound
        echo 2 >&5; echo 2 >&7'
    assert_status 0
    assert_output_has "cannot set a checkpoint while $PROJECT/"
    assert_equal "$(as_user agentuser checkpoint --list --json | jq -r '.checkpoints[].name')" sound
    (($(saved_size) < 1400))
    revert --to 1
    assert_equal "$(xargs <small) $(tail -c 2 first)" '0 1 1'
    revert
    assert_unchanged
}

@test "a checkpoint copies an open file only if its bytes have changed, whatever its time" {
    user_sh 'head -c 1M /dev/zero >file; touch -d 2001-02-03 file'
    agent_sh 'exec 5<>file
        for i in 1 2 3; do agentuser checkpoint; done
        printf a >&5; touch -d 2001-02-03 file
        for i in 4 5 6; do agentuser checkpoint; done
        printf b >&5'
    (($(saved_size) < 3500))
    revert --to 5
    assert_equal "$(tr -d '\0' <file)" a
    revert --to 2
    cmp file <(head -c 1M /dev/zero)
}

@test "holes do not count towards the limit, and come back as holes" {
    limit_to 1M
    user_sh 'for name in removed written; do truncate -s 2G $name; echo end >>$name; done'
    agent_sh --profile own 'rm removed; exec 5>>written; agentuser checkpoint; echo more >&5'
    revert
    assert_equal "$(tail -qc 4 removed written | xargs)" 'end end'
    (($(du -ck removed written | tail -n 1 | cut -f 1) < 100))
}

@test "saved versions that share an inode count once towards the limit" {
    limit_to 1M
    user_sh 'head -c 400K /dev/urandom | tee one two >three'
    start_agent --profile own
    step ': >one; : >two'
    user_sh 'cd ~/.local/state/agentuser/contexts/*/saved; set -- *; [[ $1 -ef $2 ]] || ln -f "$1" "$2"'
    step ': >three'
    stop_agent
    revert
    assert_equal "$(cat one two three | wc -c)" $((3 * 400 * 1024))
}

# The project and the store share a disk of 4 MB.
use_small_disk() {
    SMALL_DISK=$USER_HOME/small
    mkdir "$SMALL_DISK"
    mount -t tmpfs -o "size=4M,mode=755,uid=$(id -u tester),gid=$(id -g tester)" small "$SMALL_DISK"
    user_sh 'mkdir -p ~/small/{project,state} ~/.local; ln -s ../small/state ~/.local/state'
    cd "$SMALL_DISK/project" || return
}

@test "the outcome of the changes that fill the disk is journaled, and so is the end" {
    use_small_disk
    run agent_sh 'for i in {1..40}; do exec {fd}>"file$i"; done
        agentuser checkpoint; sleep 0.2
        ! cat /dev/zero >&$fd'
    assert_status 0
    assert_output_lacks journal
    local journal=("$SMALL_DISK"/state/agentuser/contexts/*/journal)
    assert_equal "$(grep -cE '^after [0-9]+ 0 ' "${journal[0]}")" 40
    [[ $(tail -n 1 "${journal[0]}") =~ ^mark\ [0-9]+\ 2\  ]]
    (($(du -k "${journal[0]}" | cut -f 1) < 64))
}

@test "on a full disk changes go on for a while, and are refused before the journal runs out" {
    use_small_disk
    run agent_sh 'touch first; ! cat /dev/zero >junk || exit
        for ((i = 0; i < 2000; i++)); do true >"file$i" || break; done
        for try in {1..2000}; do true >"again$try" || true; done 2>/dev/null
        ((i > 100 && i < 2000))'
    assert_status 0
    assert_output_has 'cannot make room for the journal: No space left'
    assert_output_lacks 'cannot write the journal'
    assert_equal "$(created_files | wc -l)" "$(find . -type f | wc -l)"
}

# ACL grants let the agent write no file with several names, nor give it one more.
@test "the store adds nothing to a file's link count while the journal knows one of its names" {
    user_sh 'mkdir fixed; for name in linked written moved fixed/stays seen; do
        echo old >$name; ln $name $name.twin; done; chmod 555 fixed'
    remember --content --times .
    start_agent
    if has_view; then
        assert_equal "$(step 'ln linked third; agentuser checkpoint; rm third; stat -c %h linked')" 2
        assert_equal "$(step 'echo new >>written; stat -c %h written')" 2
    fi
    assert_equal "$(step 'rm seen; mv seen.twin seen; stat -c %h seen')" 1
    refused step 'rm fixed/stays'
    stop_agent
    assert_equal "$(stat -c %h linked written fixed/stays seen | xargs)" '2 2 2 1'
    revert
    assert_unchanged
    assert_equal "$(find . -type f ! -links 2)" ''
}

@test "hard-linked symlinks, FIFOs and sockets are joined again, with names outside the zone too" {
    user_sh 'mkdir ../outside; cd ../outside; ln -s target symlink; mkfifo fifo
        perl -MIO::Socket::UNIX -e "IO::Socket::UNIX->new(Local => q(socket)) or die"
        for name in *; do for use in removed moved replaced; do
            cp -a $name $name.$use; ln -P $name.$use ../project; done; done'
    agent_sh 'rm ./*.removed; for name in *.moved; do mv $name $name.there; done
        for name in *.replaced; do echo new >draft; mv draft $name; done'
    local round name
    for round in 1 2; do
        ((round == 1)) || as_user agentuser redo --yes
        revert
        for name in {symlink,fifo,socket}.{removed,moved,replaced}; do
            assert_equal "$(stat -c '%n %i %h' "$name")" "$(stat -c "$name %i 2" "../outside/$name")"
        done
    done
}

@test "a change through a name that is then removed goes back to a checkpoint under the others" {
    user_sh 'echo user | tee written closed >logged'
    remember --content --times .
    has_view || { refused agent_sh 'ln written second; echo agent >second' && return; }
    agent_sh 'ln written second; ln closed third
        exec 5>>log; echo one >&5; ln log final; rm log
        agentuser checkpoint
        echo agent >second; chmod 600 third; rm second third; echo two >&5'
    revert --to 1 --keep-times
    assert_equal "$(cat written final | xargs) $(stat -c %a closed)" 'user one 644'
    [[ ./written -ef second && ./closed -ef third ]]
    revert
    assert_unchanged
}

@test "reverting only the removed name of a changed file does not part it from the other" {
    user_sh 'echo user >one; ln one two'
    remember --content .
    has_view || { refused agent_sh 'echo agent >one' && return; }
    agent_sh 'echo agent >one; rm two'
    revert -- two
    revert
    [[ ./one -ef two ]]
    assert_unchanged
}

@test "a default ACL that names the account does not make its directory look changed since" {
    user_sh 'mkdir old'
    remember --content .
    agent_sh 'mkdir new; setfacl -d -m "u:$USER:rwx,g:$USER:rx" old new; mkdir new/inner'
    revert
    assert_unchanged
}

@test "a removed file takes no grant with it into the store" {
    user_sh 'echo old >closed; chmod 600 closed'
    agent_sh 'cat closed; rm closed'
    assert_no_residue
    revert
    assert_equal "$(cat closed) $(stat -c %a closed)" 'old 600'
}

kill_keeper() {
    kill -KILL "$CLI_PID" "$(one-call listener "$STATE/live/$ACCOUNT/keeper")"
    stop_agent || true
    sleep 2.2 # past the time in which a change may still be the agent's
}

@test "a late gc makes neither the agent's open file the user's, nor the user's edit the agent's" {
    user_sh 'echo old >edited'
    start_agent
    step 'mkdir made; touch made/inner; exec 5>>edited 6>new
        echo agent >&5; echo agent >&6; sleep 100 &>/dev/null &'
    as_user agentuser files
    kill_keeper
    user_sh 'echo user >>edited'
    as_user agentuser gc
    refused revert
    assert_equal "$(echo *) $(xargs <edited)" 'edited old agent user'
}

@test "a late gc does not make a conflict of the user's file that the agent had open" {
    user_sh 'echo old | tee edited >closed; chmod 600 edited closed'
    start_agent
    step 'mkfifo /tmp/turn; exec 5>>edited 6>>closed
        (read </tmp/turn; echo agent >&5; echo agent >&6; echo >/tmp/turn; sleep 100) &>/dev/null &'
    as_user agentuser files
    step 'echo >/tmp/turn; read </tmp/turn; rm /tmp/turn'
    kill_keeper
    user_sh 'chmod u+x closed'
    as_user agentuser gc
    refused revert
    assert_equal "$(cat edited closed | xargs)" 'old old agent'
}

@test "a new file that a live revert takes from under its writer can be brought back" {
    start_agent
    step 'mkfifo /tmp/turn; exec 5>log; echo one >&5
        (read </tmp/turn; echo two >&5; echo >/tmp/turn) &>/dev/null &'
    revert
    step 'echo >/tmp/turn; read </tmp/turn; rm /tmp/turn'
    stop_agent
    as_user agentuser redo --yes
    assert_equal "$(cat log)" one
}

@test "saving, scanning and handing back leave the access times of the user's files alone" {
    user_sh 'mkdir -p moved/inner aside; echo old | tee written moved/inner/file
        touch -a -d @1000000000 written moved/inner/file moved/inner aside'
    agent_sh 'exec 5>>written; agentuser checkpoint; agentuser checkpoint; mv moved there'
    assert_equal "$(stat -c %X written there/inner/file there/inner aside | sort -u)" 1000000000
}

@test "a file that goes back out of a renamed directory is listed, with the way to redo it" {
    user_sh 'mkdir d; echo a >d/a; echo b >d/b'
    agent_sh 'mv d e'
    run revert -- d/a
    assert_status 0
    assert_output_has 'unrename  d/a -> e/a'
    assert_output_has 'agentuser redo'
    assert_equal "$(echo ./*/*)" './d/a ./e/b'
    as_user agentuser redo --yes
    user_sh 'echo mine >>e/b'
    run revert
    assert_status 1
    assert_output_has 'unrename  d/a -> e/a'
    assert_output_has 'agentuser redo'
}

@test "a revert of a renamed directory that has only conflicts changes nothing" {
    user_sh 'mkdir -p d/sub empty; echo a >d/sub/a'
    agent_sh 'mv d e; mv empty void'
    user_sh 'echo mine >>e/sub/a; echo mine >empty'
    remember --content .
    run revert -- d/sub/a
    assert_status 1
    assert_unchanged
    run revert
    assert_status 1
    assert_unchanged
}
