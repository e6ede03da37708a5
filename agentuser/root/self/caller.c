#include "root/self/caller.h"

#include "base/error.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

static struct limit {
    int resource;
    rlim_t wanted, least; /* by root's own work */
    const char *name;
    struct rlimit agent, session;
} rlimits[] = {
    {RLIMIT_NOFILE, 1 << 16, 256, .name = "open files"},
    {RLIMIT_STACK, 8 << 20, 1 << 20, .name = "bytes of stack"},
    {RLIMIT_FSIZE, RLIM_INFINITY, 256 << 20, .name = "bytes in a file"},
    {RLIMIT_DATA, RLIM_INFINITY, 256 << 20, .name = "bytes of data"},
    {RLIMIT_AS, RLIM_INFINITY, 256 << 20, .name = "bytes of virtual memory"},
    {RLIMIT_CPU, RLIM_INFINITY, 10, .name = "seconds of processor time"},
    {RLIMIT_NPROC, RLIM_INFINITY, 0, .name = "processes"},
};

void rlimits_for_agent(void)
{
    for (const struct limit *it = rlimits; it < rlimits + COUNT(rlimits); it++)
        setrlimit(it->resource, &it->agent);
}

void rlimits_for_session(void)
{
    for (struct limit *it = rlimits; it < rlimits + COUNT(rlimits); it++) {
        it->session =
            (struct rlimit){MAX(it->agent.rlim_cur, it->least), MAX(it->agent.rlim_max, it->least)};
        setrlimit(it->resource, &it->session);
    }
}

void rlimits_for_helper(void)
{
    for (struct limit *it = rlimits; it < rlimits + COUNT(rlimits); it++) {
        struct rlimit now = it->session;
        getrlimit(it->resource, &now);
        if (now.rlim_cur != it->session.rlim_cur || now.rlim_max != it->session.rlim_max)
            it->agent = now;
        const struct rlimit wanted = {it->wanted, MAX(it->wanted, now.rlim_max)};
        /* Root in a container may not raise a hard limit. */
        if (setrlimit(it->resource, &wanted) < 0)
            setrlimit(it->resource, &(struct rlimit){now.rlim_max, now.rlim_max});
    }
}

int rlimits_check(void)
{
    for (const struct limit *it = rlimits; it < rlimits + COUNT(rlimits); it++) {
        struct rlimit now = {0};
        if (getrlimit(it->resource, &now) < 0 || now.rlim_cur < it->least)
            return fail(
                EPERM,
                "root cannot lift your hard limit of %ju %s here, and it is too low (ulimit "
                "-H must allow %ju)",
                (uintmax_t)now.rlim_max, it->name, (uintmax_t)it->least);
    }
    return 0;
}

int caller_leave(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    for (int timer = ITIMER_REAL; timer <= ITIMER_PROF; timer++)
        setitimer(timer, &(struct itimerval){0}, NULL);
    prctl(PR_SET_PDEATHSIG, 0);
    clearenv();
    umask(022);
    rlimits_for_helper();
    closefrom(STDERR_FILENO + 1);

    int connection = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int null = open("/dev/null", O_RDWR);
    bool quiet = null >= 0;
    for (int fd = 0; quiet && fd <= STDERR_FILENO; fd++)
        quiet = dup2(null, fd) == fd;
    if (null > STDERR_FILENO)
        close(null);
    setsid(); /* It fails for a group's leader; job control can then stop only the caller's own. */
    if (connection < 0 || !quiet || chdir("/") < 0)
        _exit(EXIT_OWN_FAILURE);
    return connection;
}
