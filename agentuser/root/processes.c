#include "root/processes.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "root/creds.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE (30 * NANOSECONDS)

int open_pidfd(pid_t pid)
{
    return or_errno(syscall(SYS_pidfd_open, pid, 0));
}

int signal_pidfd(int pidfd, int number)
{
    return or_errno(syscall(SYS_pidfd_send_signal, pidfd, number, NULL, 0));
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
        int result = job(data);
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

enum life { DEAD, STOPPED, STUCK, RUNNING };

static enum life life_of(int proc, const char *pid)
{
    AUTO_FREE char *name = xprintf("%s/status", pid);
    AUTO_BUF struct buf status = {0};
    if (read_file(proc, name, 1 << 20, &status) < 0)
        return errno == ENOENT || errno == ESRCH ? DEAD : RUNNING;
    /* The first thread can be a zombie while others run. */
    if ((strstr(status.data, "\nState:\tZ") || strstr(status.data, "\nState:\tX")) &&
        strstr(status.data, "\nThreads:\t1\n"))
        return DEAD;
    if (strstr(status.data, "\nState:\tD"))
        return STUCK;
    return strcasestr(status.data, "\nState:\tT") ? STOPPED : RUNNING;
}

static bool runs_as(int proc, const char *pid, uid_t uid)
{
    struct stat status;
    return fstatat(proc, pid, &status, 0) == 0 && status.st_uid == uid;
}

static void signal_process(int proc, const char *name, uid_t uid, int number, struct frozen *frozen)
{
    const pid_t pid = (pid_t)strtol(name, NULL, 10);
    AUTO_CLOSE int pidfd = open_pidfd(pid);
    /* Asked again, since the number may have passed to another process in between. */
    if (pidfd < 0 || !runs_as(proc, name, uid) || signal_pidfd(pidfd, number) < 0 || !frozen)
        return;
    for (size_t i = 0; i < frozen->count; i++)
        if (frozen->process[i].pid == pid)
            return;
    *PUSH(frozen->process, frozen->count) = (__typeof__(*frozen->process)){pid, TAKE_FD(pidfd)};
}

/* Counts the processes of `uid` with at least that much life. Each gets the signal `number`,
 * if that is not 0, and is added to `frozen`, if that is not NULL. */
static int count(uid_t uid, enum life least, int number, struct frozen *frozen)
{
    DIR *proc = opendir("/proc");
    if (!proc)
        return fail(errno, "cannot read /proc: %m");
    int found = 0;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        const char *name = entry->d_name;
        if (*name < '1' || *name > '9' || !runs_as(dirfd(proc), name, uid) ||
            life_of(dirfd(proc), name) < least)
            continue;
        found++;
        if (number)
            signal_process(dirfd(proc), name, uid, number, frozen);
    }
    closedir(proc);
    return found;
}

int processes_count(uid_t uid)
{
    return count(uid, STOPPED, 0, NULL);
}

/* As the account, the kernel lets us hit nothing else, and no fork slips past the one call. */
static int kill_own(const void *uid)
{
    TRY(become_account(*(const uid_t *)uid, NULL, 0));
    kill(-1, SIGKILL);
    return 0;
}

/* Sleeps a little longer each round. False when patience is over. */
static bool wait_more(int64_t start)
{
    int64_t waited = time_steady() - start;
    usleep((useconds_t)(waited < NANOSECONDS ? 200 + waited / 4000 : 250000));
    return waited < PATIENCE;
}

int processes_kill(uid_t uid, bool may_hide)
{
    int64_t start = time_steady();
    /* Each way covers the other's gap: the agent can kill that child first, and a process that
     * keeps forking can be missed in /proc. */
    for (;;) {
        const bool none_hides = !may_hide || in_child(kill_own, &uid) == 0;
        const int left = count(uid, STOPPED, SIGKILL, NULL);
        if (left < 0 || (left == 0 && none_hides))
            return left;
        may_hide = true;
        if (!wait_more(start))
            return fail(EBUSY, "processes of uid %u do not die (is a file system stuck?)", uid);
    }
}

int processes_freeze(uid_t uid, struct frozen *ret)
{
    int64_t start = time_steady();
    /* One that waits for its stopped child after vfork never stops, but does nothing either. */
    for (int left; (left = count(uid, time_steady() - start < NANOSECONDS / 5 ? STUCK : RUNNING,
                                 SIGSTOP, ret)) != 0;) {
        if (left < 0 || !wait_more(start)) {
            processes_thaw(ret);
            return fail(EBUSY, "the agent's processes do not stop (try agentuser destroy)");
        }
    }
    return 0;
}

void processes_thaw(struct frozen *frozen)
{
    /* Children first, so that no shell wakes to find its job stopped. */
    while (frozen->count > 0) {
        AUTO_CLOSE int pidfd = frozen->process[--frozen->count].pidfd;
        signal_pidfd(pidfd, SIGCONT);
    }
    free_at(&frozen->process);
}
