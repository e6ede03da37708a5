#include "filter/own.h"

#include "base/error.h"
#include "filter/forms.h"
#include "filter/rules.h"

#include <linux/fs.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>

/* clang-format off */
static const int for_both[] = {
    /* Memory, signals and the end. */
    SCMP_SYS(brk), SCMP_SYS(mmap), SCMP_SYS(munmap), SCMP_SYS(mremap),
    SCMP_SYS(mprotect), SCMP_SYS(madvise), SCMP_SYS(getrandom), SCMP_SYS(futex),
    SCMP_SYS(rt_sigprocmask), SCMP_SYS(rt_sigreturn), SCMP_SYS(restart_syscall),
    SCMP_SYS(sigaltstack), SCMP_SYS(getpid), SCMP_SYS(gettid), SCMP_SYS(exit_group),
    /* Descriptors that they have. */
    SCMP_SYS(read), SCMP_SYS(write), SCMP_SYS(close), SCMP_SYS(poll), SCMP_SYS(ppoll),
    SCMP_SYS(sendmsg), SCMP_SYS(recvmsg), SCMP_SYS(shutdown), SCMP_SYS(fstat),
    SCMP_SYS(newfstatat), SCMP_SYS(fgetxattr), SCMP_SYS(readlinkat),
    SCMP_SYS(pidfd_send_signal),
};

/* Not openat2, whose mode a filter cannot see. */
static const int for_warden[] = {
    /* Threads and time. */
    SCMP_SYS(exit), SCMP_SYS(set_robust_list), SCMP_SYS(rseq), SCMP_SYS(rt_sigaction),
    SCMP_SYS(sched_yield), SCMP_SYS(sched_getaffinity), SCMP_SYS(eventfd2),
    SCMP_SYS(clock_gettime), SCMP_SYS(clock_nanosleep), SCMP_SYS(sysinfo),
    /* Looking at the agent, and hearing commands. */
    SCMP_SYS(setfsuid), SCMP_SYS(setfsgid), SCMP_SYS(process_vm_readv),
    SCMP_SYS(pidfd_open), SCMP_SYS(pidfd_getfd), SCMP_SYS(accept4),
    SCMP_SYS(getsockopt), SCMP_SYS(memfd_create), SCMP_SYS(landlock_create_ruleset),
    /* Reading files. */
    SCMP_SYS(openat), SCMP_SYS(statx), SCMP_SYS(fstatfs), SCMP_SYS(getdents64),
    SCMP_SYS(faccessat2), SCMP_SYS(lseek), SCMP_SYS(pread64), SCMP_SYS(fcntl),
    SCMP_SYS(getxattr), SCMP_SYS(listxattr), SCMP_SYS(flistxattr),
    /* The store, tags, and the calls that it makes for the agent. */
    SCMP_SYS(mkdirat), SCMP_SYS(linkat), SCMP_SYS(unlinkat), SCMP_SYS(renameat),
    SCMP_SYS(renameat2), SCMP_SYS(sendfile), SCMP_SYS(fallocate), SCMP_SYS(ftruncate),
    SCMP_SYS(fdatasync), SCMP_SYS(syncfs), SCMP_SYS(utimensat), SCMP_SYS(chmod),
    SCMP_SYS(fchmodat), SCMP_SYS(setxattr), SCMP_SYS(fsetxattr),
    SCMP_SYS(removexattr), SCMP_SYS(fremovexattr), SCMP_SYS(mknodat), SCMP_SYS(umask),
    SCMP_SYS(prlimit64), SCMP_SYS(symlinkat),
};
/* clang-format on */

static int allow(scmp_filter_ctx filter, const int *calls, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0));
    return 0;
}

int rules_for_gate(scmp_filter_ctx filter)
{
    return allow(filter, for_both, COUNT(for_both));
}

int rules_for_warden(scmp_filter_ctx filter)
{
    static const unsigned controls[] = {SECCOMP_IOCTL_NOTIF_RECV,      SECCOMP_IOCTL_NOTIF_SEND,
                                        SECCOMP_IOCTL_NOTIF_ADDFD,     SECCOMP_IOCTL_NOTIF_ID_VALID,
                                        SECCOMP_IOCTL_NOTIF_SET_FLAGS, FICLONE};
    TRY(allow(filter, for_both, COUNT(for_both)));
    TRY(allow(filter, for_warden, COUNT(for_warden)));
    for (size_t i = 0; i < COUNT(controls); i++)
        TRY(seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), 1,
                             SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, controls[i])));
    TRY(seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(kill), 1, SCMP_A1(SCMP_CMP_EQ, 0)));
    TRY(seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(clone), 1,
                         SCMP_CMP(CLONE_FLAGS_AT, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD)));
    return 0;
}
