#!/usr/bin/env bats
# Files that are made with O_EXCL: with no trap, with one that only looks, and by the warden.
# variants: auto documents no-fanotify

load helpers

changes() {
    as_user agentuser files --json | jq -r '.files[] | "\(.change) \(.path | split("/") | last)"' | sort | xargs
}

# hold NAME [TEXT]: the agent makes the file, writes TEXT to it, and keeps it open.
hold() {
    step "python3 -c 'import os, sys, time
fd = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
sys.argv[2] and os.write(fd, sys.argv[2].encode())
os.fork() or (os.close(1), os.close(2), time.sleep(600))' '$1' '${2-}'"
}

@test "an archive is unpacked with every file tagged, and a revert gives the directories their times" {
    user_sh 'mkdir -p old/deeper ~/tree/old/deeper; cd ~/tree; seq -f old/deeper/%.0f 600 | xargs touch
        echo text >old/closed; chmod 444 old/closed; tar -cf ~/project/all.tar old/closed old/deeper/*'
    remember --content --times .
    agent -- tar -xf all.tar
    assert_equal "$(as_user agentuser-tag find old | wc -l)" 601
    as_user agentuser revert --yes
    assert_unchanged
}

@test "only without other zones and with fanotify does such a call pass with no trap" {
    start_agent
    step 'python3 -c "
import os
for i in range(3000): os.close(os.open(str(i), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644))
print([line.split()[1] for line in open(\"/proc/self/status\") if line.startswith(\"voluntary\")][0])"' >"$WORK/sleeps"
    if [[ $VARIANT == auto ]]; then
        (($(<"$WORK/sleeps") < 1500))
    else
        (($(<"$WORK/sleeps") > 1500))
    fi
}

@test "a new file that is still open is the agent's, written or not, and the user's open one is not" {
    start_agent
    hold written text
    hold empty
    hold renamed
    hold removed
    user_sh 'echo line >log'
    exec {log}>>log
    step 'exec 5<log; (sleep 600 <&5 >/dev/null 2>&1 &); mv renamed moved; rm removed; chmod 600 log'
    assert_equal "$(changes)" 'created empty created moved created written modified log'
    tag_of empty
    exec {log}>&-
    stop_agent
    as_user agentuser revert --yes
    assert_equal "$(echo *) $(<log)" 'log line'
}

@test "a checkpoint keeps what a new file that is still open held" {
    start_agent
    hold open first
    step 'agentuser checkpoint --name one; echo second >>open'
    stop_agent
    as_user agentuser revert --yes --to one
    assert_equal "$(<open)" first
}

@test "a file of the user's that is removed and made anew at once comes back, and a lock file leaves no trace" {
    user_sh 'for i in {1..200}; do echo $i >$i; done'
    remember --content .
    agent -- python3 -c '
import os
def make(name): os.close(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL))
for i in range(1, 201):
    os.unlink(str(i)); make(str(i)); make("lock"); os.unlink("lock")
make("lock")'
    assert_equal "$(as_user agentuser-tag find .)" ./lock
    assert_equal "$(changes | tr ' ' '\n' | grep -c modified)" 200
    as_user agentuser revert --yes
    assert_unchanged
}

@test "a new file past PATH_MAX, or in a directory that moves at once, is found" {
    agent -- python3 -c '
import os
def make(name): os.close(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL))
for i in range(50):
    os.mkdir("made"); make("made/file"); os.rename("made", f"moved{i}")
for i in range(25): os.mkdir("d" * 200); os.chdir("d" * 200)
make("deep")'
    assert_equal "$(changes | tr ' ' '\n' | grep -cx 'file\|deep')" 51
    as_user agentuser revert --yes
    assert_equal "$(ls)" ''
}

@test "a zone that is granted during the run takes such files, also one with no view" {
    user_sh 'mkdir -p ~/{plain,split}/{inner,mounted}'
    remember --content ../plain ../split
    start_agent
    mount -t tmpfs none ../split/mounted
    run as_user agentuser grant "$CONTEXT" --write ~tester/plain --write ~tester/split
    umount ../split/mounted
    step 'for top in plain split; do cp /etc/passwd ~tester/$top/inner/copy; done'
    eventually tag_of ../plain/inner/copy
    eventually tag_of ../split/inner/copy
    stop_agent
    as_user agentuser revert --yes
    assert_unchanged
}

@test "a mount below the project takes such files too" {
    user_sh 'mkdir inner ~/elsewhere'
    mount --bind ../elsewhere inner
    run agent -- cp /etc/passwd inner/copy
    run as_user agentuser revert --yes
    umount inner
    assert_output_has 'inner/copy'
    assert_equal "$(ls ../elsewhere)" ''
}

@test "a file that is made while the warden is being killed is reverted" {
    rm -rf ../Documents
    VARIANT=auto
    user_sh 'echo mine >old'
    start_agent
    local keeper
    keeper=$(ps -o ppid= -p "$(warden_pid)")
    step 'echo more >>old; set -C; (until [[ -e go ]]; do :; done; echo new >copy) >&- 2>&- &'
    kill -STOP $((keeper)) "$(warden_pid)"
    touch go
    run eventually test -s copy
    kill -KILL "$(warden_pid)"
    kill -CONT $((keeper))
    stop_agent || true
    assert_equal "$(changes)" 'created copy modified old'
}

@test "a time that the agent gives through a descriptor for reading is not taken for the user's edit" {
    user_sh 'echo old | tee edited twice >mode'
    remember --content .
    agent -- python3 -c '
import os, time
def write(name, text):
    with open(name, "w") as file: file.write(text)
def date(name):
    time.sleep(.005)
    os.utime(os.open(name, os.O_RDONLY), (1e9, 1e9))
for name in "new", "edited", "again", "twice": write(name, "one\n"); date(name)
os.chmod("mode", 0o600); date("mode")
for name in "again", "twice", "mode": write(name, "two\n")'
    as_user agentuser revert --yes
    assert_unchanged
}
