/* A thread that looks at something now and then, until it is stopped. It gets no signals. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

struct background {
    pthread_t thread;
    sem_t stop;
};

bool background_start(struct background *it, void *(*job)(void *data), void *data);
/* For the thread: sleeps, and says whether to go on. */
bool background_rest(struct background *it, int milliseconds);
/* Waits for it to end. */
void background_stop(struct background *it);
