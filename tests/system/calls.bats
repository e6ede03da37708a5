#!/usr/bin/env bats
# Calls that the warden makes for the agent, sets aside, or meets in great numbers.
# variants: auto acl

load helpers

# with_calls PYTHON: the agent runs it, with openat2() and a call() that raises its errors.
with_calls() {
    agent "${@:1:$#-1}" -- python3 -c '
import ctypes, errno, os, struct
libc = ctypes.CDLL(None, use_errno=True)
def call(*arguments):
    result = libc.syscall(*(ctypes.c_long(it) if isinstance(it, int) else it for it in arguments))
    return result if result >= 0 else errno.errorcode[ctypes.get_errno()]
def openat2(path, flags, mode=0, resolve=0, at=-100):
    return call(437, at, path.encode(), struct.pack("QQQ", flags, mode, resolve), 24)
'"${!#}"
}

@test "a file or directory that a trapped call makes has its tag from birth, and no later change" {
    with_calls --protect . '
import select, time
os.umask(0o027)
def opened(flags, mode): return lambda name: os.close(os.open(name, os.O_CREAT | flags, mode))
makers = [opened(os.O_WRONLY, 0o666), opened(os.O_RDWR | os.O_EXCL, 0o666), opened(os.O_RDONLY, 0o666),
          opened(os.O_WRONLY, 0o444), os.mknod, os.mkdir, lambda name: os.mkdir(name, 0o1777),
          lambda name: os.close(openat2(name, os.O_CREAT | os.O_WRONLY, 0o666))]
watch, times = libc.inotify_init(), {}
for name, make in zip("abcdefgh", makers):
    make(name)
    assert os.listxattr(name) == ["user.agentuser.id"], name
    times[name] = os.stat(name).st_ctime_ns
    libc.inotify_add_watch(watch, name.encode(), 4)
assert not select.select([watch], [], [], .3)[0]
assert times == {name: os.stat(name).st_ctime_ns for name in times}'
    assert_equal "$(stat -c %a ./* | xargs)" '640 640 640 440 600 750 1750 640'
}

@test "openat2, fchmodat2 and an open by an empty path are journaled, and make no setuid file" {
    user_sh 'for name in short mode empty; do echo old >$name; done; ln -s /etc/passwd out'
    remember --content .
    run with_calls '
os.write(openat2("short", os.O_WRONLY | os.O_TRUNC, resolve=8), b"new")
print(call(452, -100, b"mode", 0o700, 0))
fd = call(257 if os.uname().machine == "x86_64" else 56, os.open("empty", os.O_PATH), b"", os.O_WRONLY | 1 << 26)
fd == "ENOENT" or os.write(fd, b"new")
print(openat2("out", 0, resolve=8), openat2("out", 0, resolve=4), openat2("/", 0, resolve=8))
for mode in 0o4755, 0o2755:
    print(openat2("new", os.O_CREAT | os.O_WRONLY, mode), call(452, -100, b"mode", mode, 0))'
    assert_equal "$(xargs <<<"$output")" '0 EXDEV ELOOP EXDEV EPERM EPERM EPERM EPERM'
    assert_equal "$(<short) $(stat -c %a mode)" 'new 700'
    as_user agentuser revert --yes
    assert_unchanged
}

@test "openat2 opens nothing that the agent could not" {
    user_sh 'mkdir kept; echo secret | tee ~/hidden kept/file >.env; chmod 666 ~/hidden kept/file
        ln -s ~/hidden link'
    run with_calls --protect kept --hide .env '
for path in "link", "../hidden", "/proc/self/root/home/tester/hidden", ".env":
    print(openat2(path, 0))
print(openat2("kept/file", os.O_WRONLY), openat2("/usr/new", os.O_CREAT, 0o600), openat2("/proc/1/mem", 0))'
    assert_equal "$(xargs <<<"$output")" 'ENOENT ENOENT ENOENT EACCES EACCES EROFS ENOSYS'
}

@test "nothing is made or opened for a program that has forbidden it to itself with Landlock" {
    run with_calls '
if os.fork() == 0:
    call(446, call(444, struct.pack("Q", 0x1fff), 8, 0), 0)
    if os.fork() == 0:
        for make in os.mkdir, lambda name: open(name, "w"):
            try: make("forbidden")
            except PermissionError: print("refused", flush=True)
        print(openat2("/etc/passwd", 0), flush=True)
        os._exit(0)
    os.wait(); os._exit(0)
os.wait()
print(openat2("/etc/passwd", 0))'
    assert_equal "$(xargs <<<"$output") $(ls)" 'refused refused ENOSYS 3 '
}

@test "a chmod may keep a setgid bit, but not set one or let more run the file" {
    user_sh 'touch kept plain; chmod 2550 kept'
    agent -- chmod u+w kept
    refused agent -- chmod o+x kept
    refused agent -- chmod g+s plain
    assert_equal "$(stat -c %a kept plain | xargs)" '2750 644'
}

@test "other calls go on while a large file is saved, and all who wait for it share one copy" {
    user_sh 'head -c 300M <(yes) >large; cksum large >~/sum'
    run with_calls '
import threading
waiting = [threading.Thread(target=lambda: open("large", "w").close()) for _ in range(3)]
for thread in waiting: thread.start()
count = 0
while os.stat("large").st_size:
    os.mkdir("other"); os.rmdir("other"); count += 1
print(count)'
    ((output > 20))
    assert_equal "$(find "$USER_HOME/.local" -path '*/saved/*' -size +1M | wc -l)" 1
    as_user agentuser revert --yes
    assert_equal "$(cksum large)" "$(<../sum)"
}

@test "the changes of a hundred threads are all the agent's" {
    for seed in ${SEED:-1 2}; do
        find . -mindepth 1 -delete
        user_sh 'mkdir -p {a,b}/{a,b}; random-changes "$1" 150 1 1' "$((1000000 + seed))" >/dev/null
        remember --content .
        agent -- random-changes "$seed" 30 13 8 >/dev/null
        as_user agentuser revert --yes >/dev/null
        assert_unchanged
    done
}

@test "where many threads write to one file at once, the journal ends with what the last one left" {
    user_sh 'for i in $(seq 300); do echo old >$i; done'
    with_calls '
import threading
def work():
    for name in map(str, range(1, 301)):
        with open(name, "a") as file: file.write("x")
for k in range(4):
    if not os.fork():
        for _ in range(10): threading.Thread(target=work).start()
        break
else:
    for k in range(4): os.wait()'
    assert_equal "$(stat -c %s ./* | sort -u)" 44
    as_user agentuser revert --yes >/dev/null
    assert_equal "$(sort -u ./*)" old
}

@test "without undo the view is used, so that a start touches no file" {
    user_sh 'mkdir inner; echo old | tee removed >inner/file'
    before=$(find . -printf '%C@ %p\n')
    METHOD=auto agent --no-undo -- true
    assert_equal "$(find . -printf '%C@ %p\n')" "$before"
    METHOD=auto agent_sh --no-undo 'rm removed; echo new >inner/file; cp inner/file copy'
    assert_equal "$(find "$USER_HOME/.local" -path '*/saved/*')" ''
    run as_user agentuser revert --yes
    assert_output_has 'conflict: left removed'
    assert_equal "$(echo *) $(<inner/file)" 'inner new'
}
