#include "root/caller.h"

#include "base/channel.h"
#include "base/error.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

static const int lifted[] = {RLIMIT_AS,     RLIMIT_CPU,   RLIMIT_DATA, RLIMIT_FSIZE,
                             RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_STACK};
static struct rlimit agent_limits[COUNT(lifted)];

void limits_for_agent(void)
{
    for (size_t i = 0; i < COUNT(lifted); i++)
        setrlimit(lifted[i], &agent_limits[i]);
}

void limits_for_helper(void)
{
    for (size_t i = 0; i < COUNT(lifted); i++) {
        getrlimit(lifted[i], &agent_limits[i]);
        rlim_t want = lifted[i] == RLIMIT_NOFILE  ? 1 << 16
                      : lifted[i] == RLIMIT_STACK ? 8 << 20
                                                  : RLIM_INFINITY;
        rlim_t hard = agent_limits[i].rlim_max;
        /* Root in a container may not raise a hard limit. */
        if (setrlimit(lifted[i], &(struct rlimit){want, want > hard ? want : hard}) < 0)
            setrlimit(lifted[i], &(struct rlimit){hard, hard});
    }
}

int limits_check(void)
{
    static const struct {
        int resource;
        unsigned least, unit; /* as ulimit counts */
        char option;
        const char *name;
    } floors[] = {
        {RLIMIT_NOFILE, 256, 1, 'n', "open files"},
        {RLIMIT_FSIZE, 256 << 10, 1024, 'f', "file size"},
        {RLIMIT_STACK, 1 << 10, 1024, 's', "the stack"},
        {RLIMIT_DATA, 256 << 10, 1024, 'd', "data"},
        {RLIMIT_AS, 256 << 10, 1024, 'v', "virtual memory"},
    };
    for (size_t i = 0; i < COUNT(floors); i++) {
        struct rlimit limit;
        if (getrlimit(floors[i].resource, &limit) < 0 ||
            limit.rlim_cur / floors[i].unit < floors[i].least)
            return fail(EPERM,
                        "root cannot lift your hard limit on %s here, and it is too low (ulimit "
                        "-H%c must be at least %u)",
                        floors[i].name, floors[i].option, floors[i].least);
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
    limits_for_helper();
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

void tell(int connection, const char *key, const char *text)
{
    AUTO_BUF struct buf message = {0};
    record_add(&message, key, text ? "s" : "", text);
    channel_offer(connection, &message, NULL, 0);
}

void notify(int connection, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tell(connection, "notice", text);
}

void answer(int connection, int result)
{
    tell(connection, result < 0 ? "error" : "done", result < 0 ? failure() : NULL);
}
