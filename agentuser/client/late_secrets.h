/* A start does not wait for the search of a large project. That goes on in a thread, while the
 * usher holds the command (usher/hold.h). What it finds is hidden before the command goes on. All
 * fail with a message. */
#pragma once

#include "client/secrets.h"
#include "store/store.h"

#include <pthread.h>
#include <stdatomic.h>

/* Zeroed, nothing is left to do. */
struct late_secrets {
    struct secret_search search;
    bool is_due;     /* the search is not over, and the plan not complete */
    bool has_failed; /* for the caller to note */
    bool has_thread; /* and the two descriptors */
    int done;        /* readable once the thread has seen all */
    int release;
    pthread_t thread;
    atomic_bool stops;
    char *failure; /* the thread's, or NULL */
};

/* Searches for a moment, or to the end if the command cannot be held. */
int late_secrets_begin(struct late_secrets *late, struct launch *launch, bool can_hold);
/* For a context that is live and has run nothing: holds its commands if the search is not over. */
int late_secrets_furnish(struct late_secrets *late, int usher);
/* Once `done` is readable: hides what was found, and lets the commands go on. New notices are added
 * to the launch. After a failure they stay held. */
int late_secrets_finish(struct late_secrets *late, const struct context *context,
                        const struct account *account);
/* Ends the search, if it still goes on. */
void late_secrets_free(struct late_secrets *late);
