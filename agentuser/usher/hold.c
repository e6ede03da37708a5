#include "usher/hold.h"

#include "base/file.h"
#include "base/path.h"
#include "usher/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CALL_STOP = SIGTRAP | 0x80, PEEKED_SIGNALS = 32 };

/* What a loader and a C library need. None of these takes a path, or starts a thread that could
 * change one after we have read it. */
static const long pathless[] = {
    SYS_brk,          SYS_mmap,           SYS_mprotect,        SYS_munmap,          SYS_read,
    SYS_pread64,      SYS_write,          SYS_close,           SYS_fstat,           SYS_futex,
    SYS_getrandom,    SYS_prlimit64,      SYS_set_tid_address, SYS_set_robust_list, SYS_rseq,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_getpid,          SYS_getppid,         SYS_getuid,
    SYS_geteuid,      SYS_getgid,         SYS_getegid,         SYS_exit_group,
#ifdef SYS_arch_prctl
    SYS_arch_prctl,
#endif
};

/* `data` is a number for most requests, and an address for some. */
static long trace(int request, pid_t command, uint64_t address, uint64_t data)
{
    return syscall(SYS_ptrace, request, command, address, data);
}

static bool is_ready(int release, int timeout)
{
    struct pollfd watch = {release, POLLIN, 0};
    return release < 0 || (poll(&watch, 1, timeout) > 0 && watch.revents & POLLIN);
}

void hold_wait(int release)
{
    while (!is_ready(release, -1))
        continue;
}

bool hold_is_on(int release)
{
    return !is_ready(release, 0);
}

void hold_submit(int release)
{
    if (release >= 0 && trace(PTRACE_TRACEME, 0, 0, 0) < 0)
        hold_wait(release);
}

static bool read_path(pid_t command, uint64_t address, char ret[PATH_MAX])
{
    for (size_t at = 0; at < PATH_MAX; at += sizeof(long)) {
        if (trace(PTRACE_PEEKDATA, command, address + at, (uintptr_t)(ret + at)) < 0)
            return false;
        if (memchr(ret + at, '\0', sizeof(long)))
            return true;
    }
    return false;
}

/* A link can lead from there into a zone, as one that npm link makes. */
static bool names_system_file(pid_t command, uint64_t address)
{
    char path[PATH_MAX];
    if (!read_path(command, address, path))
        return false;
    if (!*path)
        return true;
    if (!path_is_clean(path) || !hold_lets_read(path))
        return false;
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT;
    AUTO_FREE char *real = read_link(AT_FDCWD, FD_NAME(fd));
    return real && hold_lets_read(real);
}

static bool may_go_on(pid_t command)
{
    struct __ptrace_syscall_info call = {0};
    if (trace(PTRACE_GET_SYSCALL_INFO, command, sizeof call, (uintptr_t)&call) < 0)
        return false;
    if (call.op != PTRACE_SYSCALL_INFO_ENTRY)
        return call.op == PTRACE_SYSCALL_INFO_EXIT;
    for (size_t i = 0; i < COUNT(pathless); i++)
        if (call.entry.nr == (uint64_t)pathless[i])
            return true;
    switch (call.entry.nr) {
#ifdef SYS_access
    case SYS_access:
        return names_system_file(command, call.entry.args[0]);
#endif
    case SYS_faccessat:
    case SYS_newfstatat:
        return names_system_file(command, call.entry.args[1]);
    case SYS_openat:
        return !(call.entry.args[2] & ~(uint64_t)O_CLOEXEC) &&
               names_system_file(command, call.entry.args[1]);
    default:
        return false;
    }
}

static void let_go(struct hold *hold, pid_t command)
{
    trace(PTRACE_DETACH, command, 0, (uint64_t)hold->signal);
    hold->traced = hold->parked = false;
}

bool hold_take_stop(struct hold *hold, pid_t command, int signal)
{
    if (!hold->traced)
        return false;
    /* This fails for a command that waited in place of being traced. */
    if (trace(PTRACE_SETOPTIONS, command, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL) < 0)
        return false;
    /* A plain SIGTRAP tells of the exec. */
    hold->signal = signal == CALL_STOP || signal == SIGTRAP ? 0 : signal;
    if (hold->release < 0)
        let_go(hold, command);
    else if (signal == SIGTRAP || (signal == CALL_STOP && may_go_on(command)))
        trace(PTRACE_SYSCALL, command, 0, 0);
    else
        hold->parked = true;
    return true;
}

void hold_end(struct hold *hold, pid_t command)
{
    close_at(&hold->release);
    if (hold->parked)
        let_go(hold, command);
}

static bool interrupts(int signal)
{
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

int hold_interruption(const struct hold *hold, pid_t command)
{
    siginfo_t pending[PEEKED_SIGNALS];
    struct __ptrace_peeksiginfo_args all = {0, PTRACE_PEEKSIGINFO_SHARED, PEEKED_SIGNALS};
    if (!hold->parked)
        return 0;
    for (long left = trace(PTRACE_PEEKSIGINFO, command, (uintptr_t)&all, (uintptr_t)pending);
         left-- > 0;)
        if (interrupts(pending[left].si_signo))
            return pending[left].si_signo;
    return interrupts(hold->signal) ? hold->signal : 0;
}
