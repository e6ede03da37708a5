# Some files of tests/system, against the installed package and in a login session. They empty /home.
# shellcheck shell=bash

run_file() {
    cd "$SOURCE" || return
    env "SOURCE=$SOURCE" PATIENCE=10 bats --tap "tests/system/$1.bats"
}

run_files() {
    local name
    [[ ! -d /home/hanna ]] || homectl remove hanna
    mkdir -p /run/sandbox
    echo 'tester ALL=NOPASSWD: ALL' >/etc/sudoers.d/tester
    for name; do
        logged_in tester sudo "$SOURCE/tests/machine/inside" system run_file "$name" |
            sed -uE "/^1\.\./d; s/^ok [0-9]+/ok   $LABEL: $name:/; s/^not ok [0-9]+/FAIL $LABEL: $name:/" ||
            echo "FAIL $LABEL: $name.bats ended with status $?"
    done
}

main() {
    run_files main-job view warden exec
}
