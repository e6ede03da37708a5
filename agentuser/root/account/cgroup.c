#include "root/account/cgroup.h"

#include "base/error.h"
#include "base/file.h"
#include "format/helper.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup"
enum { PERIOD = 100000 }; /* microseconds */
static char *made;

static int set(const char *directory, const char *file, const char *value)
{
    AUTO_FREE char *path = xprintf("%s/%s", directory, file);
    AUTO_CLOSE int fd = or_errno(open(path, O_WRONLY | O_CLOEXEC));
    return fd < 0 ? fd : write_all(fd, value, strlen(value));
}

static int cap(const char *top, const char *controller, const char *file, const char *value)
{
    TRY(set(top, "cgroup.subtree_control", controller));
    mkdir(made, 0755);
    return set(made, file, value);
}

bool cgroup_make(const struct keeper *keeper)
{
    const struct limits *caps = &keeper->plan->limits;
    AUTO_BUF struct buf own = {0};
    if (caps->memory || caps->cpu)
        read_file(AT_FDCWD, "/proc/self/cgroup", 1 << 16, &own);
    const char *line = own.size ? strstr(own.data, "0::/") : NULL;
    if (!line || (strcmp(line, "0::/\n") != 0 && !strstr(line, KEEPER_CGROUP "\n")))
        return false;
    AUTO_FREE char *top = xprintf(CGROUPS "%.*s", (int)(strrchr(line, '/') - line - 3), line + 3);
    AUTO_FREE char *memory = xprintf("%" PRId64, caps->memory);
    AUTO_FREE char *share = xprintf("%" PRId64 " %d", caps->cpu * PERIOD / 100, PERIOD);
    made = xprintf("%s/%s", top, keeper->who.account.name);
    if (caps->memory && cap(top, "+memory", "memory.max", memory) == 0)
        set(made, "memory.swap.max", "0"); /* It is missing where there is no swap. */
    else if (caps->memory)
        return false;
    return !caps->cpu || cap(top, "+cpu", "cpu.max", share) == 0;
}

int cgroup_join(void)
{
    const int result = set(made, "cgroup.procs", "0");
    return result < 0 ? fail(result, "cannot enter %s: %m", made) : 0;
}

int cgroup_remove(const struct account *account)
{
    AUTO_FREE char *own = xprintf(CGROUPS "/%s", account->name);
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
