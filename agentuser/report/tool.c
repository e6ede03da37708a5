#include "report/tool.h"

#include "base/channel.h"
#include "base/error.h"
#include "base/file.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_FD = 3, SECOND_FD = 4 };

/* Above the numbers that it is to get, so that setting one does not close the other. */
static int open_input(const struct buf *bytes)
{
    AUTO_CLOSE int fd = sealed_file_make(bytes);
    return fd < 0 ? fd : or_errno(fcntl(fd, F_DUPFD_CLOEXEC, SECOND_FD + 1));
}

static int spawn(char *const *argv, int first, int second, int output, pid_t *ret)
{
    AUTO_FREE char *path = xprintf("/usr/bin/%s", argv[0]);
    const char *program = access(path, X_OK) == 0 ? path : path + sizeof "/usr" - 1;
    char *environment[] = {"LC_ALL=C", NULL};
    posix_spawn_file_actions_t actions;
    TRY(-posix_spawn_file_actions_init(&actions));
    int error = ENOMEM;
    if (!posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) &&
        !posix_spawn_file_actions_adddup2(&actions, first, FIRST_FD) &&
        !posix_spawn_file_actions_adddup2(&actions, second, SECOND_FD))
        error = posix_spawn(ret, program, &actions, NULL, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    return -error;
}

static int run(char *const *argv, const struct buf *first, const struct buf *second,
               struct buf *out, int *ret_status)
{
    AUTO_CLOSE int one = open_input(first);
    AUTO_CLOSE int two = open_input(second);
    int ends[2];
    pid_t child = -1;
    TRY(one);
    TRY(two);
    TRY(or_errno(pipe2(ends, O_CLOEXEC)));
    signal(SIGCHLD, SIG_DFL); /* if it was left ignored, there would be no status */
    int started = spawn(argv, one, two, ends[1], &child);
    close(ends[1]);
    int result = started < 0 ? started : read_all(ends[0], SIZE_MAX / 2, out);
    close(ends[0]);
    if (started == 0)
        TRY(or_errno(TEMP_FAILURE_RETRY(waitpid(child, ret_status, 0))));
    return result;
}

int tool_run(char *const *argv, const struct buf *first, const struct buf *second, int highest,
             struct buf *out)
{
    int status = 0, result = run(argv, first, second, out, &status);
    if (result < 0)
        return fail(result, "cannot run /usr/bin/%s: %m%s", argv[0],
                    result == -ENOENT ? " (install it)" : "");
    return WIFEXITED(status) && WEXITSTATUS(status) <= highest ? 0
                                                               : fail(EIO, "%s failed", argv[0]);
}
