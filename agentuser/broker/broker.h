/* One context, as the broker serves it. Each connection has a thread, which may block. */
#pragma once

#include "base/channel.h"
#include "format/account.h"
#include "policy/terms.h"

#include <pthread.h>

/* It is never freed, so any thread may keep a pointer to it. */
struct broker {
    struct broker *parent; /* NULL for the context that the user started */
    struct account account;
    struct plan plan; /* as it started: see paths_load */
    struct terms terms;
    int listener;     /* the account's broker socket */
    int warden, gate; /* the channels of format/helper.h, or -1 */
    _Atomic bool ended;
    struct network *network;   /* private to broker/net/network.c */
    struct keyring *keyring;   /* of broker/keys/credentials.c */
    struct follower *follower; /* of history/archive.h, where no `run` does that */
    _Atomic unsigned commands; /* how many run as the user now */

    pthread_mutex_t keeper_lock; /* held while the keeper answers, which can take long */
    int keeper;

    pthread_mutex_t lock;   /* for all below */
    struct strings notices; /* for the summary */
    unsigned connections;
};

/* Takes the descriptors in any case, and the plan and the terms unless it fails with a message,
 * giving NULL. */
struct broker *broker_new(struct broker *parent, struct plan *plan, struct terms *terms,
                          int listener, int warden, int gate);

/* Sends one record to the keeper and waits for `done`. Fails with a message. */
int broker_ask_keeper(struct broker *broker, const struct buf *request);
/* EVENT is one that format/helper.h names. Never pass a secret. */
PRINTF(4, 5)
void broker_audit(struct broker *broker, const char *event, const char *subject, const char *detail,
                  ...);
/* Adds a line to the summary of the user's run, once. At most 32 are kept. */
PRINTF(2, 3) void broker_note(struct broker *broker, const char *format, ...);

/* Runs `job` in a detached thread. Fails with a message. */
int broker_thread(void *(*job)(void *data), void *data);
/* The same for a job that listens to `fd`. It gets a copy, which broker_stop does not close. */
int broker_hear(struct broker *broker, int fd, void (*job)(struct broker *broker, int fd));
/* Ends a request with `done`, or with failure() if `result` is an error. */
void broker_reply(int connection, int result);
