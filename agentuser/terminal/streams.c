#include "terminal/streams.h"

#include "base/error.h"
#include "terminal/output.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char *const names[STREAMS] = {"standard input", "standard output", "standard error"};

bool streams_hold_closed(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC) != fd)
            return false;
    return true;
}

int streams_check(void)
{
    for (int fd = 0; fd < STREAMS; fd++) {
        struct stat status;
        if (fstat(fd, &status) < 0)
            return fail(errno, "cannot pass on %s: %m", names[fd]);
        if (S_ISDIR(status.st_mode) || fcntl(fd, F_GETFL) & O_PATH)
            return fail(EISDIR,
                        "cannot pass on %s: a directory or a path descriptor would lead out of "
                        "the context (try </dev/null or --read)",
                        names[fd]);
    }
    return 0;
}

/* /dev/stdin and its like open the pipe anew, which checks its mode. Only the direction that the
 * descriptor already has is opened up, and only those who hold the pipe can name it. If it is not
 * ours to change, we could not have opened it either. */
static void allow_reopening(int fd)
{
    struct statfs system;
    struct stat status;
    if (fstatfs(fd, &system) < 0 || system.f_type != PIPEFS_MAGIC || fstat(fd, &status) < 0)
        return;
    bool reads = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY;
    fchmod(fd, (status.st_mode & ACCESSPERMS) | (reads ? S_IROTH : S_IWOTH));
}

/* By the descriptor, or by opening it anew, which no read-only mount of the context would stop. */
static bool agent_could_write(int fd, const struct stat *status, uid_t agent)
{
    if ((fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY || status->st_mode & S_IWOTH ||
        status->st_uid == agent)
        return true;
    /* With an ACL, the group's bits are the most that any entry gives. */
    return status->st_mode & S_IWGRP &&
           (status->st_gid == agent || fgetxattr(fd, "system.posix_acl_access", NULL, 0) >= 0);
}

static int open_pipe(struct stream_pipe *relayed, int fd)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail(errno, "cannot make a pipe for %s: %m", names[fd]);
    bool input = fd == STDIN_FILENO;
    relayed->ours = ends[input];
    relayed->theirs = ends[!input];
    relayed->pump.from = input ? fd : relayed->ours;
    relayed->pump.to = input ? relayed->ours : fd;
    if (fcntl(relayed->ours, F_SETFL, O_NONBLOCK) < 0)
        return fail(errno, "cannot make a pipe for %s: %m", names[fd]);
    return relayed->theirs;
}

static bool is_stdout_too(const struct stat *status)
{
    struct stat out;
    return fstat(STDOUT_FILENO, &out) == 0 && out.st_dev == status->st_dev &&
           out.st_ino == status->st_ino;
}

/* The descriptor to send in place of `fd`. */
static int choose(struct streams *streams, int fd, uid_t agent)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return fail(errno, "cannot pass on %s: %m", names[fd]);
    if (!S_ISREG(status.st_mode) || (fd == STDIN_FILENO && !agent_could_write(fd, &status, agent)))
        return fd;
    /* One pipe keeps the two in order. */
    if (fd == STDERR_FILENO && streams->pipe[STDOUT_FILENO].theirs >= 0 && is_stdout_too(&status))
        return streams->pipe[STDOUT_FILENO].theirs;
    return open_pipe(&streams->pipe[fd], fd);
}

int streams_open(struct streams *streams, uid_t agent)
{
    for (int fd = 0; fd < STREAMS; fd++)
        streams->pipe[fd].ours = streams->pipe[fd].theirs = -1;
    TRY(streams_check());
    for (int fd = 0; fd < STREAMS; fd++) {
        if (fcntl(fd, F_GETFD) & FD_CLOEXEC) {
            streams->kinds[fd] = STREAM_CLOSED;
        } else if (isatty(fd)) {
            streams->kinds[fd] = STREAM_TERMINAL;
        } else {
            int passed = choose(streams, fd, agent);
            TRY(passed);
            allow_reopening(passed);
            streams->kinds[fd] = STREAM_PASSED;
            streams->passed[streams->passed_count++] = passed;
        }
    }
    return 0;
}

void streams_sent(struct streams *streams)
{
    close_at(&streams->pipe[STDOUT_FILENO].theirs);
    close_at(&streams->pipe[STDERR_FILENO].theirs);
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (size_t i = 0; null >= 0 && i < streams->passed_count; i++)
        if (streams->passed[i] < STDERR_FILENO)
            dup2(null, streams->passed[i]);
}

struct pollfd streams_watch(const struct streams *streams, int fd)
{
    const struct stream_pipe *relayed = &streams->pipe[fd];
    return relayed->ours < 0 ? (struct pollfd){.fd = -1} : pump_watch(&relayed->pump);
}

/* After a failed write, the closed pipe is how the command learns of it. */
static void end_pipe(struct streams *streams, int fd, int result)
{
    if (result < 0 && fd != STDIN_FILENO) {
        say_failure("cannot write %s: %s", names[fd], strerror(-result));
        streams->lost_output = true;
    }
    close_at(&streams->pipe[fd].ours);
}

void streams_step(struct streams *streams, int fd)
{
    int result = pump_step(&streams->pipe[fd].pump);
    if (result <= 0)
        end_pipe(streams, fd, result);
}

void streams_close(struct streams *streams)
{
    const struct stream_pipe *input = &streams->pipe[STDIN_FILENO];
    int unread;
    if (input->theirs >= 0 && ioctl(input->theirs, FIONREAD, &unread) == 0)
        lseek(STDIN_FILENO, -(unread + (off_t)(input->pump.end - input->pump.start)), SEEK_CUR);
    for (int fd = 0; fd < STREAMS; fd++) {
        struct stream_pipe *relayed = &streams->pipe[fd];
        close_at(&relayed->theirs);
        if (relayed->ours >= 0)
            end_pipe(streams, fd, fd == STDIN_FILENO ? 0 : pump_drain(&relayed->pump));
    }
}
