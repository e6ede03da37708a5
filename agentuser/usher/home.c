#include "usher/home.h"

#include "base/error.h"
#include "usher/seed.h"

#include <unistd.h>

static char *outside;
static bool has_mounts;

int home_settle(const char *own, const char *shown)
{
    outside = xstrdup(own);
    has_mounts = getpid() == 1;
    return or_errno(setenv("HOME", shown && has_mounts ? shown : own, 1));
}

int home_seen_from_outside(void)
{
    return or_errno(setenv("HOME", outside, 1));
}

void home_remember_path(void)
{
    const char *path = has_mounts ? NULL : getenv("PATH");
    if (path && setenv("AGENTUSER_PATH", path, 1) == 0)
        seed_offer(outside, ".profile", "PATH=${AGENTUSER_PATH:-$PATH}\n");
}
