/* without-call getxattrat|ptrace|fanotify_init COMMAND...: runs it as on a kernel that lacks that
 * call. Unless root starts it, no setuid program works in it. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const unsigned getxattrat = SYS_openat2 + 27;
    const unsigned call = argc > 2 && strcmp(argv[1], "getxattrat") == 0 ? getxattrat
                          : argc > 2 && strcmp(argv[1], "ptrace") == 0   ? SYS_ptrace
                                                                         : SYS_fanotify_init;
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {sizeof code / sizeof *code, code};
    if (argc > 2 && (getuid() == 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
        execvp(argv[2], argv + 2);
    perror("without-call");
    return 125;
}
