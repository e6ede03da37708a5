#include "terminal/postpone.h"

#include "base/mem.h"

#include <signal.h>

static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE};
static volatile sig_atomic_t noted;
static sigset_t taken;
static bool is_on;

static void note(int number)
{
    noted = number;
}

static bool has_handler(int number, void (*handler)(int))
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == handler;
}

void postpone_signals(void)
{
    const struct sigaction action = {.sa_handler = note,
                                     .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    is_on = true;
    sigemptyset(&taken);
    for (size_t i = 0; i < COUNT(fatal); i++)
        if (has_handler(fatal[i], SIG_DFL) && sigaction(fatal[i], &action, NULL) == 0)
            sigaddset(&taken, fatal[i]);
}

int postpone_block(void)
{
    if (is_on)
        sigprocmask(SIG_BLOCK, &taken, NULL);
    return noted;
}

int postponed_signal(void)
{
    return noted;
}

void postpone_end(void)
{
    if (!is_on)
        return;
    for (size_t i = 0; i < COUNT(fatal); i++)
        if (has_handler(fatal[i], note))
            signal(fatal[i], SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &taken, NULL);
    if (noted)
        raise(noted);
}
