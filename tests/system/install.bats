#!/usr/bin/env bats
# make install, make uninstall and the quickstart.

load helpers

setup_file() {
    export TREE=$BATS_FILE_TMPDIR/tree
    copy_sources "$TREE"
    cp -a "$SOURCE/build" "$TREE"
    make -s -C "$TREE" -j"$(nproc)"
}

teardown() {
    make -s -C "$SOURCE" install
    common_teardown
}

stage() {
    make -s -C "$TREE" "DESTDIR=$WORK/stage" "$@"
}

@test "a staged install puts each file in its place with its mode, and touches nothing else" {
    # Whatever changes in /usr shows in the upper layer that covers it, which is far less to read.
    remember --content --times /etc /run/sandbox/upper/usr
    (umask 077 && stage install)
    assert_unchanged
    cd "$WORK/stage"
    assert_equal "$(find . -type f -perm /7000 -printf '%m %u %p')" \
        "4755 root ./usr/local/libexec/agentuser/agentuser-helper"
    assert_equal "$(find . -mindepth 1 \( -perm /022 -o ! -perm -004 \))" ""
    ls usr/local/bin/agentuser usr/local/share/agentuser/profiles/default.ini etc/pam.d/agentuser \
        etc/agentuser/agentuser.conf usr/local/share/man/man5/agentuser.conf.5
    [[ -n $(find usr -name libnss_agentuser.so.2) ]]
    stage uninstall
    assert_equal "$(find . -name '*agentuser*' -o -type f)" ""
}

@test "an administrator's edits outlive another install and an uninstall" {
    local edited=("$WORK/stage$CONFIG" "$WORK/stage$PAM_SERVICE")
    stage install
    echo '# edited' | tee -a "${edited[@]}"
    remember --content "${edited[@]}"
    stage install
    assert_unchanged
    stage uninstall
    assert_unchanged
}

@test "a change of PREFIX rebuilds what holds a path, and no change rebuilds nothing" {
    local object=other/agentuser/format/account.o
    make -s -C "$TREE" BUILD=other $object
    run make -C "$TREE" BUILD=other $object
    assert_output_lacks account.c
    run make -C "$TREE" BUILD=other PREFIX=/opt/elsewhere $object
    assert_output_has /opt/elsewhere/libexec
}

@test "uninstall ends live contexts first, and an install can be repeated" {
    remember "$PROJECT"
    start_agent --protect .
    make -s -C "$SOURCE" uninstall
    assert_no_residue
    assert_unchanged
    [[ ! -e /usr/local/bin/agentuser ]]
    refused grep agentuser /etc/nsswitch.conf
    make -s -C "$SOURCE" install
    make -s -C "$SOURCE" install
    assert_equal "$(grep -o agentuser /etc/nsswitch.conf | wc -l)" 2
    assert_equal "$(grep -c ^agentuser: /etc/group)" 1
    [[ $(agent -- whoami) == agent-* ]]
}

@test "enabling and disabling the NSS module gives back nsswitch.conf byte for byte" {
    local text file=$WORK/nsswitch.conf
    for text in 'passwd: files systemd\ngroup:\tfiles [SUCCESS=merge] sss\nnetgroup: nis\n' \
        '#passwd: ldap\n  passwd:files  # not agentuser \ngroup: files \t\n' \
        'passwd: files\r\ngroup: files\r\n' 'group: files\npasswd: compat' 'hosts: dns' ''; do
        printf %b "$text" | tee "$file" >"$WORK/original"
        "$SOURCE/packaging/nsswitch" enable "$file"
        "$SOURCE/packaging/nsswitch" enable "$file"
        assert_equal "$(sed 's/#.*//' "$file" | grep -ow agentuser | wc -l)" 2
        assert_equal "$(grep -cE '^ *(passwd|group):[^#]*\w[^#]* agentuser' "$file")" 2
        "$SOURCE/packaging/nsswitch" disable "$file"
        cmp "$WORK/original" "$file"
    done
    rm "$file"
    "$SOURCE/packaging/nsswitch" enable "$file"
    grep -q '^passwd: files agentuser' "$file"
    "$SOURCE/packaging/nsswitch" disable "$file"
    [[ ! -e $file ]]
}

@test "the quickstart installs agentuser and shows the main job, for root and under sudo" {
    make -s -C "$SOURCE" uninstall
    remember /var/tmp
    run "$TREE/packaging/quickstart"
    assert_status 0
    assert_output_has "I am agent-"
    assert_output_has "as it was"
    run env SUDO_USER=peer "SUDO_UID=$(id -u peer)" "$TREE/packaging/quickstart"
    assert_status 0
    assert_output_has "as it was"
    assert_unchanged
}
