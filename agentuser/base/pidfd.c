#include "base/pidfd.h"

#include "base/error.h"

#include <sys/syscall.h>
#include <unistd.h>

int open_pidfd(pid_t pid)
{
    return or_errno(syscall(SYS_pidfd_open, pid, 0));
}

int signal_pidfd(int pidfd, int number)
{
    return or_errno(syscall(SYS_pidfd_send_signal, pidfd, number, NULL, 0));
}
