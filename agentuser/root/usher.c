#include "root/usher.h"

#include "base/error.h"
#include "format/reply.h"
#include "root/account/cgroup.h"
#include "root/account/login.h"
#include "root/mount/gate.h"
#include "root/mount/tree.h"
#include "root/self/caller.h"

#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static int raise_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    AUTO_CLOSE int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (control < 0 || ioctl(control, SIOCSIFFLAGS, &request) < 0)
        return fail(errno, "cannot bring up the context's loopback: %m");
    return 0;
}

static int confine(const struct keeper *keeper)
{
    if (keeper->cgroup)
        TRY(cgroup_join());
    else if (keeper->plan->limits.cpu)
        setpriority(PRIO_PROCESS, 0, PRIO_MAX - 1);
    if (!keeper->basic)
        TRY(tree_build(keeper));
    return keeper->plan->own_network ? raise_loopback() : 0;
}

static int set_limits(const struct keeper *keeper)
{
    struct limits limits = keeper->plan->limits;
    if (limits.processes > 0 && limits.processes < INT32_MAX)
        limits.processes += WARDEN_THREADS + gates_exist(keeper);
    rlimits_for_agent();
    return limits_apply(&limits, keeper->cgroup);
}

/* Returns only if it fails. */
static int become_usher(struct usher_start *start)
{
    const struct keeper *keeper = start->keeper;
    const struct identity *who = &keeper->who;
    TRY(confine(keeper));
    TRY(place_descriptors(start->fds, USHER_DESCRIPTORS, USHER_PROGRAM));
    TRY(become_account(who->account.uid, who->view_groups, who->view_group_count));
    AUTO_FREE char *owner = xprintf("%u", who->account.owner);
    AUTO_FREE char *exec = xprintf("%u", keeper->plan->exec);
    AUTO_FREE char *watch = xprintf("%u", keeper->watch);
    char *context = (char *)who->account.context;
    char *home = keeper->plan->home ? keeper->plan->home : "", *at = keeper->plan->home_at;
    char *arguments[] = {"agentuser-usher", owner, watch, exec, context, home, at, NULL};
    if (set_limits(keeper) == 0)
        fexecve(start->fds[USHER_PROGRAM], arguments, login_environment());
    return fail(errno, "cannot run " USHER_PATH ": %m");
}

/* Like fork, but into new namespaces. No other thread is running. */
int usher_spawn(void *data)
{
    struct usher_start *start = data;
    const struct keeper *keeper = start->keeper;
    const long flags = SIGCHLD | (keeper->basic ? 0 : CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC) |
                       (keeper->plan->own_network ? CLONE_NEWNET : 0);
#ifdef __s390__
    pid_t child = (pid_t)syscall(SYS_clone, 0, flags, 0, 0, 0);
#else
    pid_t child = (pid_t)syscall(SYS_clone, flags, 0, 0, 0, 0);
#endif
    if (child < 0)
        return fail(errno, "cannot start the context's first process: %m");
    if (child > 0)
        return child;
    const int result = become_usher(start);
    answer(start->fds[USHER_REPORT], result);
    _exit(EXIT_OWN_FAILURE);
}
