#include "root/account/cgroup.h"

#include "base/error.h"
#include "base/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup"
#define OURS CGROUPS "/agentuser"
enum { PERIOD = 100000 }; /* microseconds */

static char *cgroup_path(const struct account *account)
{
    return xprintf(OURS "/%s", account->name);
}

static int set(const char *directory, const char *file, const char *value)
{
    AUTO_FREE char *path = xprintf("%s/%s", directory, file);
    AUTO_CLOSE int fd = or_errno(open(path, O_WRONLY | O_CLOEXEC));
    return fd < 0 ? fd : write_all(fd, value, strlen(value));
}

static int cap(const char *own, const char *controller, const char *file, const char *value)
{
    TRY(set(CGROUPS, "cgroup.subtree_control", controller));
    mkdir(OURS, 0755);
    TRY(set(OURS, "cgroup.subtree_control", controller));
    mkdir(own, 0755);
    return set(own, file, value);
}

bool cgroup_make(const struct keeper *keeper)
{
    const struct limits *limits = &keeper->plan->limits;
    AUTO_FREE char *own = cgroup_path(&keeper->who.account);
    AUTO_FREE char *memory = xprintf("%" PRId64, limits->memory);
    AUTO_FREE char *share = xprintf("%" PRId64 " %d", limits->cpu * PERIOD / 100, PERIOD);
    if (limits->memory && cap(own, "+memory", "memory.max", memory) < 0)
        return false;
    if (limits->memory)
        set(own, "memory.swap.max", "0"); /* It is missing where there is no swap. */
    return limits->cpu ? cap(own, "+cpu", "cpu.max", share) == 0 : limits->memory != 0;
}

int cgroup_join(const struct account *account)
{
    AUTO_FREE char *own = cgroup_path(account);
    int result = set(own, "cgroup.procs", "0");
    return result < 0 ? fail(result, "cannot enter %s: %m", own) : 0;
}

int cgroup_remove(const struct account *account)
{
    AUTO_FREE char *own = cgroup_path(account);
    if (!*account->name || access(own, F_OK) < 0)
        return 0;
    /* The dead leave it a moment after they are reaped. */
    for (int tries = 0; rmdir(own) < 0; tries++) {
        if (errno != EBUSY || tries == 1000)
            return fail(errno, "cannot remove %s: %m", own);
        usleep(1000);
    }
    return 0;
}
