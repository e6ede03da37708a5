#include "root/account/processes.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "root/self/child.h"
#include "root/self/creds.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATIENCE (30 * NANOSECONDS)

/* The first thread can be a zombie while others run. */
static bool is_over(int proc, const char *pid)
{
    AUTO_FREE char *name = xprintf("%s/status", pid);
    AUTO_BUF struct buf status = {0};
    if (read_file(proc, name, 1 << 20, &status) < 0)
        return errno == ENOENT || errno == ESRCH;
    return (strstr(status.data, "\nState:\tZ") || strstr(status.data, "\nState:\tX")) &&
           strstr(status.data, "\nThreads:\t1\n");
}

static bool runs_as(int proc, const char *pid, uid_t uid)
{
    struct stat status;
    return fstatat(proc, pid, &status, 0) == 0 && status.st_uid == uid;
}

static int find(uid_t uid, bool to_kill, struct buf *list)
{
    DIR *proc = opendir("/proc");
    if (!proc)
        return fail(errno, "cannot read /proc: %m");
    int found = 0;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        const char *name = entry->d_name;
        if (*name < '1' || *name > '9' || !runs_as(dirfd(proc), name, uid) ||
            is_over(dirfd(proc), name))
            continue;
        found++;
        AUTO_CLOSE int pidfd = to_kill ? open_pidfd((pid_t)strtol(name, NULL, 10)) : -1;
        /* Asked again, since the number may have passed to another process in between. */
        if (pidfd >= 0 && runs_as(dirfd(proc), name, uid))
            signal_pidfd(pidfd, SIGKILL);
        if (list)
            record_add(list, "process", "s", name);
    }
    closedir(proc);
    return found;
}

int processes_list(uid_t uid, struct buf *list)
{
    return find(uid, false, list);
}

static long count_filters(const struct buf *status)
{
    static const char key[] = "\nSeccomp_filters:\t";
    const char *line = strstr(status->data, key);
    return line ? strtol(line + strlen(key), NULL, 10) : 0;
}

/* With no_new_privs and the account's ids alone, a thread can never come to hold more. The filters
 * tell it from a child of sudo's that is on its way to an exec. */
static bool is_confined(int directory, uid_t uid)
{
    AUTO_BUF struct buf status = {0}, own = {0};
    AUTO_FREE char *ids = xprintf("\nUid:\t%u\t%u\t%u\t%u\n", uid, uid, uid, uid);
    if (read_file(directory, "status", 1 << 20, &status) < 0 ||
        read_file(AT_FDCWD, "/proc/self/status", 1 << 20, &own) < 0)
        return false;
    return strstr(status.data, ids) && strstr(status.data, "\nNoNewPrivs:\t1\n") &&
           count_filters(&status) > count_filters(&own);
}

int processes_peek(uid_t uid, int64_t thread, const char *name)
{
    const bool is_text = fnmatch("@(mem|maps|task/+([0-9])/stat|status|fd|fdinfo/+([0-9]))", name,
                                 FNM_EXTMATCH) == 0;
    if (!is_text && fnmatch("@(cwd|root|fd/+([0-9]))", name, FNM_EXTMATCH) != 0)
        return -EINVAL;
    AUTO_FREE char *path = xprintf("/proc/%jd", (intmax_t)thread);
    AUTO_CLOSE int directory = or_errno(open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
    TRY(directory);
    if (!is_confined(directory, uid))
        return -EPERM;
    return or_errno(openat(directory, name, (is_text ? O_RDONLY : O_PATH) | O_CLOEXEC));
}

/* As the account, the kernel lets us hit nothing else, and no fork slips past the one call. */
static int kill_own(const void *uid)
{
    TRY(become_account(*(const uid_t *)uid, NULL, 0));
    kill(-1, SIGKILL);
    return 0;
}

int processes_kill(uid_t uid)
{
    int64_t start = time_steady();
    /* Each way covers the other's gap: the agent can kill that child first, and a process that
     * keeps forking can be missed in /proc. */
    for (;;) {
        const bool none_hides = in_child(kill_own, &uid) == 0;
        const int left = find(uid, true, NULL);
        if (left < 0 || (left == 0 && none_hides))
            return left;
        const int64_t waited = time_steady() - start;
        if (waited >= PATIENCE)
            return fail(EBUSY, "processes of uid %u do not die (is a file system stuck?)", uid);
        usleep((useconds_t)(waited < NANOSECONDS ? 200 + waited / 4000 : 250000));
    }
}
