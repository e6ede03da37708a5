# What holds for the warden on any kernel, whoever may look at whom there.
# shellcheck shell=bash disable=SC2016 # scripts for other shells

# changes_are_reverted PERL: an agent runs that first, and then changes files in each way.
changes_are_reverted() {
    user_sh 'mkdir dir; echo old | tee edited gone dir/file mode'
    remember --content .
    agent -- perl -e "$1"'
        open(my $file, ">>", "edited") or die "edited: $!";
        print $file "new\n";
        chmod(0600, $file) or die "fchmod: $!";
        open(my $same, ">>", "/proc/self/fd/" . fileno($file)) or die "by /proc: $!";
        unlink("$ENV{PWD}/gone") or die "gone: $!";
        chdir("dir") or die;
        rename("file", "../moved") or die "moved: $!";
        mkdir("made") or die "made: $!";
        chmod(0, "made") or die "closed: $!"'
    assert_equal "$(as_user agentuser files --json | jq -r '.files[].change' | sort | xargs)" \
        'created deleted modified renamed'
    as_user agentuser revert --yes
    assert_unchanged
}

# For perl, which has no name for prctl.
not_dumpable() {
    echo "syscall($(call_number prctl), 4, 0) == 0 or die;"
}

call_number() {
    printf '#include <sys/syscall.h>\nSYS_%s\n' "$1" | cpp -P | tail -n 1
}
