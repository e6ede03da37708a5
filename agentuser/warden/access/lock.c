#include "warden/access/lock.h"

#include <pthread.h>
#include <sched.h>

enum { PATIENT_TRIES = 300 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic unsigned wanting;

/* It is mostly held for microseconds, and waking a sleeper would cost its holder more than that. */
void warden_lock(void)
{
    if (pthread_mutex_trylock(&lock) == 0)
        return;
    wanting++;
    for (int tries = 0; pthread_mutex_trylock(&lock) != 0; tries++) {
        if (tries == PATIENT_TRIES) {
            pthread_mutex_lock(&lock);
            break;
        }
        sched_yield();
    }
    wanting--;
}

void warden_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void warden_give_way(void)
{
    if (!wanting)
        return;
    warden_unlock();
    sched_yield();
    warden_lock();
}
