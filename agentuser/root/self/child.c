#include "root/self/child.h"

#include "base/error.h"
#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void signal_hear(int number, void (*handler)(int number))
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    if (handler)
        sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
    sigprocmask(handler ? SIG_UNBLOCK : SIG_BLOCK, &one, NULL);
}

int in_child(int (*job)(const void *data), const void *data)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail(errno, "cannot make a pipe: %m");
    AUTO_CLOSE int from_child = ends[0], to_parent = ends[1];
    pid_t child = fork();
    if (child < 0)
        return fail(errno, "cannot start a process: %m");
    if (child == 0) {
        int result =
            dup2(to_parent, STDERR_FILENO) < 0 ? fail(errno, "cannot make a pipe: %m") : job(data);
        if (result < 0)
            write_all(to_parent, failure(), strnlen(failure(), PIPE_BUF));
        _exit(result < 0);
    }
    close_at(&to_parent);
    int status = -1;
    /* The agent can stop a child that has become the account. */
    while (waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status))
        kill(child, SIGKILL);
    if (status == 0)
        return 0;
    AUTO_BUF struct buf message = {0};
    read_all(from_child, PIPE_BUF, &message);
    return fail(EIO, "%s", message.size ? message.data : "a child process was killed");
}

int child_watch(struct process *child, pid_t pid)
{
    if (pid < 0)
        return fail(errno, "cannot start a process: %m");
    *child = (struct process){pid, open_pidfd(pid)};
    return child->pidfd < 0 ? fail(EIO, "cannot watch a process: %m") : 0;
}

bool child_kill(const struct process *child, int milliseconds)
{
    struct pollfd dead = {child->pidfd, POLLIN, 0};
    if (child->pidfd < 0)
        return true;
    signal_pidfd(child->pidfd, SIGKILL);
    return TEMP_FAILURE_RETRY(poll(&dead, 1, milliseconds)) > 0;
}

int place_descriptors(int *fds, int count, int inherited)
{
    const int first = STDERR_FILENO + 1;
    for (int i = 0; i < count; i++)
        if (fds[i] >= 0 && (fds[i] = fcntl(fds[i], F_DUPFD, first + count)) < 0)
            return fail(errno, "cannot pass descriptors: %m");
    for (int i = 0; i < count; i++) {
        if (fds[i] < 0)
            close(first + i);
        else if ((fds[i] = dup3(fds[i], first + i, i < inherited ? 0 : O_CLOEXEC)) < 0)
            return fail(errno, "cannot pass descriptors: %m");
    }
    closefrom(first + count);
    return 0;
}
