/* eintr [ROUNDS]
 * Creates, renames and unlinks a file in the current directory under a 1 ms timer, with and without
 * SA_RESTART, and prints for each the share of those calls that failed with EINTR. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

enum { DEFAULT_ROUNDS = 10000, TICK_MICROSECONDS = 1000 };
static const char FIRST[] = "eintr.first", SECOND[] = "eintr.second";

static volatile sig_atomic_t ticks;

static void count_tick(int number)
{
    (void)number;
    ticks++;
}

static int create(void)
{
    int fd = open(FIRST, O_WRONLY | O_CREAT | O_EXCL, 0600);
    return fd < 0 ? -1 : close(fd);
}

static int move(void)
{
    return rename(FIRST, SECOND);
}

static int discard(void)
{
    return unlink(SECOND);
}

/* Repeats the call until it succeeds, and returns how often it was interrupted. */
static long insist(int (*call)(void))
{
    long interrupted = 0;
    for (; call() < 0; interrupted++)
        if (errno != EINTR)
            err(1, "cannot work on %s", FIRST);
    return interrupted;
}

static void measure(const char *label, int flags, long rounds)
{
    const struct sigaction action = {.sa_handler = count_tick, .sa_flags = flags};
    const struct itimerval on = {{0, TICK_MICROSECONDS}, {0, TICK_MICROSECONDS}}, off = {0};
    long interrupted = 0, succeeded = 0;
    ticks = 0;
    if (sigaction(SIGALRM, &action, NULL) < 0 || setitimer(ITIMER_REAL, &on, NULL) < 0)
        err(1, "cannot start the timer");
    for (long i = 0; i < rounds; i++, succeeded += 3) {
        interrupted += insist(create);
        interrupted += insist(move);
        interrupted += insist(discard);
    }
    setitimer(ITIMER_REAL, &off, NULL);
    const long calls = succeeded + interrupted;
    printf("%s SA_RESTART: %.3f%% EINTR (%ld of %ld calls, %d signals)\n", label,
           100.0 * (double)interrupted / (double)calls, interrupted, calls, ticks);
}

int main(int argc, char **argv)
{
    char *end = NULL;
    const long rounds = argc > 1 ? strtol(argv[1], &end, 10) : DEFAULT_ROUNDS;
    if (argc > 2 || rounds <= 0 || (end && *end))
        errx(2, "usage: eintr [ROUNDS]");
    measure("with", SA_RESTART, rounds);
    measure("without", 0, rounds);
    return 0;
}
