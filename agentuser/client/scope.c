#include "client/scope.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "client/keeper.h"
#include "format/helper.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup"

/* The directory of a process's cgroup, or NULL. */
static char *cgroup_of(pid_t pid)
{
    AUTO_FREE char *path = xprintf("/proc/%d/cgroup", pid);
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "\n");
    const char *line =
        read_file(AT_FDCWD, path, 1 << 16, &text) < 0 ? NULL : strstr(text.data, "\n0::/");
    return line ? xprintf(CGROUPS "%.*s", (int)strcspn(line + 4, "\n"), line + 4) : NULL;
}

/* The number that a cgroup's file begins with, or -1 if it says "max" or is missing. */
static int64_t limit_in(const char *cgroup, const char *file)
{
    AUTO_FREE char *path = path_join(cgroup, file);
    AUTO_BUF struct buf text = {0};
    if (read_file(AT_FDCWD, path, 1 << 16, &text) < 0 || !text.size)
        return -1;
    char *end;
    const int64_t value = strtoll(text.data, &end, 10);
    return end == text.data ? -1 : value;
}

/* Whether a move between the two would leave a limit behind. Each of systemd's units has one on
 * processes, so that is only compared. */
static bool lifts_a_limit(const char *from, const char *to)
{
    static const char *const files[] = {"memory.max", "memory.high", "memory.swap.max",
                                        "cpu.max",    "cpuset.cpus", "io.max"};
    const int64_t allowed = limit_in(to, "pids.max");
    AUTO_FREE char *left = xstrdup(from);
    for (; !path_below(left, to); *strrchr(left, '/') = '\0') {
        const int64_t processes = limit_in(left, "pids.max");
        if (processes >= 0 && (allowed < 0 || allowed > processes))
            return true;
        for (size_t i = 0; i < COUNT(files); i++)
            if (limit_in(left, files[i]) >= 0)
                return true;
    }
    return false;
}

/* A cgroup that has caps below it may hold no process itself. */
static int move_below(const char *scope, pid_t pid)
{
    AUTO_FREE char *below = xprintf("%s" KEEPER_CGROUP, scope);
    AUTO_FREE char *members = path_join(below, "cgroup.procs"), *number = xprintf("%d", pid);
    TRY(or_errno(mkdir(below, 0755)));
    AUTO_CLOSE int fd = or_errno(open(members, O_WRONLY | O_CLOEXEC));
    return fd < 0 ? fd : write_all(fd, number, strlen(number));
}

/* systemd-run becomes the shell once it is in the scope. That says so, and becomes the helper. */
static int spawn_in_scope(const char *own, pid_t *ret_pid)
{
    const int64_t processes = limit_in(own, "pids.max");
    AUTO_FREE char *tasks =
        processes < 0 ? xstrdup("TasksMax=infinity") : xprintf("TasksMax=%" PRId64, processes);
    AUTO_FREE char *unit = xprintf("--unit=agentuser-%d-%" PRId64, getpid(), time_steady());
    AUTO_FREE char *runtime = xprintf("XDG_RUNTIME_DIR=/run/user/%u", getuid());
    char *manager = getuid() ? "--user" : "--system";
    char *script = "echo >&0 && exec '" HELPER_PATH "'";
    char *arguments[] = {"systemd-run",  manager,
                         "--scope",      "--collect",
                         unit,           "-p",
                         tasks,          "-p",
                         "Delegate=yes", "--description=agentuser context",
                         "/bin/sh",      "-c",
                         script,         NULL};
    return companion_run("/usr/bin/systemd-run", arguments, (char *[]){runtime, NULL}, ret_pid);
}

int scope_spawn_keeper(const struct limits *limits, pid_t *ret_pid)
{
    if (!(limits->memory || limits->cpu) || access("/run/systemd/system", F_OK) < 0)
        return -ENOTSUP;
    AUTO_FREE char *own = cgroup_of(getpid());
    pid_t pid;
    AUTO_CLOSE int keeper = own ? spawn_in_scope(own, &pid) : -ENOTSUP;
    TRY(keeper);
    char ready;
    AUTO_FREE char *scope =
        TEMP_FAILURE_RETRY(read(keeper, &ready, 1)) == 1 ? cgroup_of(pid) : NULL;
    if (!scope || lifts_a_limit(own, scope) || move_below(scope, pid) < 0) {
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
        return -ENOTSUP;
    }
    if (ret_pid)
        *ret_pid = pid;
    return TAKE_FD(keeper);
}
