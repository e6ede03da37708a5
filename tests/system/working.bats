#!/usr/bin/env bats
# Everyday work that must not be harder for being done by another uid.
# variants: auto acl basic no-undo auto@tmpfs auto@overlay basic@overlay

load helpers

teardown() {
    [[ -z ${MOUNTED-} ]] || { umount -R "$MOUNTED" && rm -rf /var/tmp/elsewhere; }
    common_teardown
}

@test "the user can read, edit and delete an agent's 0600 file and 0700 directory" {
    agent_sh 'umask 077; mkdir closed; echo text >closed/file'
    assert_equal "$(stat -c '%U:%G %a' closed closed/file)" $'tester:tester 700\ntester:tester 600'
    user_sh 'grep -q text closed/file; echo more >>closed/file; rm -r closed'
}

@test "sed -i and git commit work on the user's files in a write zone" {
    user_sh 'echo old | tee edited script; chmod 755 script'
    make_repository
    agent_sh 'sed -i s/old/new/ edited script; git commit -q -a -m change'
    assert_equal "$(stat -c '%U %a' script edited)" $'tester 755\ntester 644'
    assert_equal "$(as_user git show HEAD:edited)" new
    assert_equal "$(as_user git status --porcelain)" ""
}

@test "a login renewed by rename is still there for the next context of that profile" {
    user_sh 'printf "[profile]\nextends = default\nhome = lasting\n" >~/tool.ini'
    agent_sh --profile ../tool.ini 'umask 077; mkdir ~/.tool; echo first >~/.tool/token'
    agent_sh --profile ../tool.ini 'umask 077; cd ~/.tool; echo second >new; mv new token'
    assert_equal "$(agent_sh --profile ../tool.ini 'cat ~/.tool/token')" second
    refused agent_sh 'cat ~/.tool/token'
}

@test "new files end with the modes that the umask gives, and no ACL" {
    user_sh 'mkdir kept'
    agent_sh --protect kept 'umask 022; mkdir new kept/new; touch file new/file kept/file'
    assert_equal "$(stat -c %a file new/file kept/file new kept/new | xargs)" "644 644 644 755 755"
    refused grep -E ' (acl|default)=' <(dump .)
}

@test "a new file gets the group and the default ACL of its directory, as in a plain run" {
    user_sh 'mkdir shared; chgrp crew shared; chmod 2775 shared; setfacl -d -m u:peer:rw shared
        touch shared/plain; mkdir shared/plain.d'
    agent_sh 'touch shared/made; mkdir shared/made.d'
    setfattr -x user.agentuser.id shared/made shared/made.d
    assert_equal "$(dump shared/made shared/made.d | sed s/made/plain/)" \
        "$(dump shared/plain shared/plain.d)"
}

@test "an agent makes setgid directories in its zones, its home and its temporary directory" {
    user_sh 'mkdir kept'
    agent_sh --protect kept 'for top in . kept ~ "$(mktemp -d)"; do
            mkdir $top/shared; chmod 2775 $top/shared; mkdir $top/shared/inner
            test -g $top/shared/inner
            chmod 700 $top/shared/inner; git init -q --shared $top/shared/repository
        done'
    assert_equal "$(stat -c '%U %a' shared kept/shared | xargs)" "tester 2775 tester 2775"
}

@test "an agent can read its zones in a home that is all 0600 and 0700" {
    user_sh 'umask 077; cd; for zone in project read protect; do
        mkdir -p $zone/inner; echo $zone >$zone/inner/file; done; chmod 700 . project'
    run agent --read ../read --protect ../protect -- \
        cat inner/file ../read/inner/file ../protect/inner/file
    assert_status 0
    assert_output_has $'project\nread\nprotect'
}

@test "an agent makes and removes lock files and temporary directories in a protected one" {
    user_sh 'mkdir inner; touch inner/file'
    remember .
    agent_sh --protect . 'for place in . inner; do
            flock $place/lock true; rm $place/lock
            temporary=$(mktemp -d -p $place); mkdir -p $temporary/a/b; rm -r $temporary
        done'
    assert_unchanged
}

@test "in a private zone an agent reads its own files and not the user's" {
    user_sh 'mkdir ~/Documents; echo secret >~/Documents/letter'
    as outsider cat "$USER_HOME/Documents/letter"
    start_agent
    assert_equal "$(step "cd $USER_HOME/Documents; echo own >report; cat report")" own
    refused step "cat $USER_HOME/Documents/letter"
}

@test "two contexts in one protected directory cannot change each other's files" {
    AGENT=one start_agent --protect .
    AGENT=two start_agent --protect .
    AGENT=one step 'echo 1 >one; mkdir one.d'
    AGENT=two step 'echo 2 >two'
    for act in 'echo x >>one' 'rm -f one' 'mv one moved' 'mv -f two one' 'rmdir one.d'; do
        AGENT=two refused step "$act"
    done
    AGENT=one refused step 'echo x >>two'
    assert_equal "$(cat one two)" $'1\n2'
}

@test "ending one of two contexts in a directory leaves the other working and confined" {
    user_sh 'mkdir inner; echo text >inner/file; chmod 666 inner/file'
    remember --content .
    AGENT=one start_agent --protect .
    AGENT=two start_agent --protect .
    AGENT=one stop_agent
    AGENT=two step 'cat inner/file; touch new inner/new; rm new inner/new'
    AGENT=two refused step 'rm -f inner/file'
    AGENT=two refused step 'echo >>inner/file'
    AGENT=two stop_agent
    assert_unchanged
}

@test "two contexts can both edit the user's files in a write zone" {
    user_sh 'echo 0 >file'
    remember .
    AGENT=one start_agent
    AGENT=two start_agent
    AGENT=one step 'echo 1 >>file'
    AGENT=two step 'echo 2 >>file'
    AGENT=one stop_agent
    AGENT=two step 'echo 3 >>file'
    AGENT=two stop_agent
    assert_equal "$(xargs <file)" "0 1 2 3"
    assert_unchanged
}

@test "an agent commits in a git worktree whose git directory lies elsewhere" {
    make_repository
    as_user git worktree add -q ../side
    cd ../side
    agent_sh 'touch new; git add new; git commit -q -m side'
    assert_equal "$(as_user git -C "$PROJECT" log -1 --format=%s side)" side
}

@test "an agent commits in a submodule" {
    make_repository
    user_sh 'git clone -q . ../library
        git -c protocol.file.allow=always submodule -q add ../library library'
    cd library
    agent_sh 'touch new; git add new; git commit -q -m inner'
    assert_equal "$(as_user git log -1 --format=%s)" inner
}

@test "a project and a zone can be reached by symlinks" {
    user_sh 'mkdir ~/notes; echo text >~/notes/file; ln -s project ~/link; ln -s notes ~/shortcut'
    cd "$USER_HOME/link"
    as_user "PWD=$PWD" agentuser run --method "$METHOD" "${UNDO[@]}" --read ../shortcut -- \
        cp "$USER_HOME/notes/file" copy
    assert_equal "$(<"$PROJECT/copy")" text
}

@test "a zone's rule also holds in a mount inside it" {
    user_sh 'mkdir mounted /var/tmp/elsewhere; echo text >/var/tmp/elsewhere/file
        chmod 666 /var/tmp/elsewhere/file'
    mount --bind /var/tmp/elsewhere mounted
    MOUNTED=$PROJECT/mounted
    agent_sh 'echo more >>mounted/file; touch mounted/new'
    assert_equal "$(stat -c %U mounted/file mounted/new | xargs)" "tester tester"
    refused agent_sh --read . 'echo bad >>mounted/file'
    refused agent_sh --protect . 'echo bad >>mounted/file'
    assert_equal "$(<mounted/file)" $'text\nmore'
}

@test "names with spaces, newlines, escape codes, a dash or invalid UTF-8 are handled as text" {
    local name zone=$'odd \n\e[31m\xff zone'
    local odd=('a b' $'new\nline' $'\e[2Jclear' -rf $'\xff\xfe' '%41')
    as_user mkdir -- "$zone"
    as_user touch -- "${odd[@]/#/$zone/}"
    remember --content .
    agent --protect "$zone" -- touch -- "${odd[@]}" "${odd[@]/#/$zone/new}"
    for name in "${odd[@]}"; do
        assert_equal "$(stat -c %U -- "$name")" tester
        tag_of "./$name"
    done
    run as_user agentuser files
    assert_status 0
    assert_output_has clear
    assert_output_lacks $'\e'
    as_user agentuser revert --yes
    assert_unchanged
}

@test "paths longer than PATH_MAX are granted, protected, handed back and reverted" {
    local descend='part=$(printf %0200d 0); for i in {1..25}; do mkdir -p $part; cd -P $part; done'
    user_sh "$descend; echo text >file; chmod 666 file"
    remember --content .
    refused agent_sh --protect . "$descend; echo bad >>file"
    agent_sh --protect . "$descend; grep -q text file; mkdir new; touch new/file"
    assert_equal "$(dump . | grep -c "/new.* owner=$(id -u tester):.* user.agentuser.id=")" 2
    as_user agentuser revert --yes
    assert_unchanged
}

@test "a directory that is open to all but its group can be worked in" {
    user_sh 'mkdir -m 707 own crews; chgrp crew crews'
    agent_sh 'echo 1 >own/file; echo 2 >crews/file'
    assert_equal "$(created_files | xargs)" "$PROJECT/crews/file $PROJECT/own/file"
}
