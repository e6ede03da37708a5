#include "history/background.h"

#include "base/text.h"

#include <signal.h>

bool background_start(struct background *it, void *(*job)(void *data), void *data)
{
    sigset_t all, before;
    sigfillset(&all);
    sem_init(&it->stop, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(&it->thread, NULL, job, data) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

bool background_rest(struct background *it, int milliseconds)
{
    const int64_t end = time_steady() + milliseconds * (NANOSECONDS / 1000);
    return sem_clockwait(&it->stop, CLOCK_MONOTONIC,
                         &(struct timespec){end / NANOSECONDS, end % NANOSECONDS}) < 0;
}

void background_stop(struct background *it)
{
    sem_post(&it->stop);
    pthread_join(it->thread, NULL);
}
