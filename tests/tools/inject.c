/* inject PROGRAM STEP FAULT COMMAND...
 *
 * Runs COMMAND under ptrace. Among the processes named PROGRAM, it counts the system calls that
 * change something or take a resource, and at number STEP causes FAULT: "kill", or an errno's name.
 * With PROGRAM:creating, only calls that make a name or write to a regular file count; with
 * PROGRAM:sending, only messages.
 * So faults need no code in the product. Exits with 0 if it got that far, else with 3. */
#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOT_REACHED = 3, COMM_SIZE = 15 };

static const long counted[] = {
    SYS_write,     SYS_mkdirat,    SYS_unlinkat,   SYS_linkat,     SYS_renameat2,
    SYS_fchownat,  SYS_fchmodat,   SYS_fchmod,     SYS_setxattr,   SYS_fsetxattr,
    SYS_fdatasync, SYS_fsync,      SYS_sendfile,   SYS_utimensat,  SYS_clone,
    SYS_clone3,    SYS_socket,     SYS_socketpair, SYS_sendmsg,    SYS_openat2,
    SYS_open_tree, SYS_move_mount, SYS_fsmount,    SYS_pidfd_open, SYS_getdents64,
#ifdef SYS_mkdir
    SYS_mkdir,     SYS_unlink,     SYS_link,       SYS_rename,     SYS_renameat,
    SYS_chmod,     SYS_chown,
#endif
};

static bool is_counted(const struct __ptrace_syscall_info *call)
{
    if (call->entry.nr == SYS_openat)
        return call->entry.args[2] & (O_CREAT | O_NOFOLLOW);
    for (size_t i = 0; i < COUNT(counted); i++)
        if ((long)call->entry.nr == counted[i])
            return true;
    return false;
}

static bool is_creating(pid_t pid, const struct __ptrace_syscall_info *call)
{
    AUTO_FREE char *path = xprintf("/proc/%d/fd/%d", pid, (int)call->entry.args[0]);
    struct stat status;
    switch (call->entry.nr) {
    case SYS_write:
        return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink;
    case SYS_openat:
        return call->entry.args[2] & O_CREAT;
#ifdef SYS_mkdir
    case SYS_mkdir:
    case SYS_symlink:
#endif
    case SYS_mkdirat:
    case SYS_symlinkat:
        return true;
    default:
        return false;
    }
}

static bool is_of_kind(const char *kind, pid_t pid, const struct __ptrace_syscall_info *call)
{
    if (!kind)
        return is_counted(call);
    return strcmp(kind, "sending") == 0 ? call->entry.nr == SYS_sendmsg : is_creating(pid, call);
}

static bool is_named(pid_t pid, const char *program)
{
    AUTO_FREE char *path = xprintf("/proc/%d/comm", pid);
    AUTO_BUF struct buf name = {0};
    AUTO_FREE char *wanted = xprintf("%.*s\n", COMM_SIZE, program);
    return read_file(AT_FDCWD, path, 64, &name) == 0 && name.data && !strcmp(name.data, wanted);
}

/* At a call's entry, skips it; at its exit, sets its result. */
static void forge(pid_t pid, bool entry, int error)
{
#ifdef __x86_64__
    ptrace(PTRACE_POKEUSER, pid,
           entry ? offsetof(struct user, regs.orig_rax) : offsetof(struct user, regs.rax),
           entry ? -1L : (long)-error);
#else
    fprintf(stderr, "inject: cannot fail a call of %d on this architecture (%d, %d)\n", pid, entry,
            error);
    exit(2);
#endif
}

static int errno_named(const char *name)
{
    for (int error = 1; error < EHWPOISON; error++)
        if (strerrorname_np(error) && strcmp(strerrorname_np(error), name) == 0)
            return error;
    return 0;
}

int main(int argc, char **argv)
{
    int64_t left;
    const int error = argc > 4 ? errno_named(argv[3]) : 0;
    if (argc < 5 || parse_count(argv[2], &left) < 0 || (!error && strcmp(argv[3], "kill") != 0))
        return 2;
    char *kind = strchr(argv[1], ':');
    if (kind)
        *kind++ = '\0';
    pid_t first = fork(), failing = 0;
    if (first == 0) {
        raise(SIGSTOP);
        execvp(argv[4], argv + 4);
        _exit(127);
    }
    int status;
    waitpid(first, &status, WUNTRACED);
    ptrace(PTRACE_SEIZE, first, 0,
           PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
               PTRACE_O_EXITKILL);
    kill(first, SIGCONT);
    for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
        struct __ptrace_syscall_info call;
        if (!WIFSTOPPED(status))
            continue;
        const bool at_call = WSTOPSIG(status) == (SIGTRAP | 0x80);
        if (at_call && pid == failing) {
            forge(pid, false, error);
            failing = 0;
        } else if (at_call && left > 0 &&
                   ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof call, &call) > 0 &&
                   call.op == PTRACE_SYSCALL_INFO_ENTRY && is_of_kind(kind, pid, &call) &&
                   is_named(pid, argv[1]) && --left == 0) {
            fprintf(stderr, "inject: %s at system call %d\n", argv[3], (int)call.entry.nr);
            if (error)
                forge(failing = pid, true, error);
            else
                kill(pid, SIGKILL);
        }
        ptrace(left > 0 || failing ? PTRACE_SYSCALL : PTRACE_CONT, pid, 0,
               at_call || status >> 16 ? 0 : WSTOPSIG(status));
    }
    return left > 0 ? NOT_REACHED : 0;
}
