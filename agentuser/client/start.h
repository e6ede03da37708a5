/* From the options of run or create to a live context: a new one, a resumed one, or one that is
 * live already. All fail with a message. */
#pragma once

#include "client/broker_link.h"
#include "client/late_secrets.h"
#include "store/store.h"
#include "survey/launch.h"

struct start {
    struct request request;
    struct context context;
    struct plan earlier; /* the last plan of a context that exists */
    struct launch launch;
    struct account account;
    bool can_hold; /* given: the caller will serve `secrets`, so the start need not wait for them */
    struct late_secrets secrets;
    bool exists, was_live;
    int keeper; /* our connection, which holds the context or our session in it */
    int usher;
    struct broker_link broker;
    struct follower *follower; /* of a context that ends with us */
    struct voucher *voucher;
};
#define START_EMPTY ((struct start){.keeper = -1, .usher = -1, .broker = BROKER_LINK_EMPTY})

/* Finds the context that the request names, and makes the launch. Changes nothing. */
int start_prepare(struct start *start);
/* Makes the context live, or enters it if it was, and connects to its usher. A failure leaves
 * neither a context nor a record that was not there before. */
int start_context(struct start *start, bool detached);
/* Ends a context that we started. 1 if it had ended unasked; failure() then says why. */
int start_end(struct start *start);
void start_free(struct start *start);
#define AUTO_START CLEANUP(start_free)
