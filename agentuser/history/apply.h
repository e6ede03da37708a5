/* Carries out a revert, or a redo if that is the history's scope. It can be killed at any point:
 * nothing is lost, and the next one completes it. */
#pragma once

#include "history/restore.h"

/* What a revert's further steps have to say of it. */
enum finish {
    FINISH_WHOLE,
    FINISH_IN_PART,
    FINISH_FOR_GOOD, /* whatever is left, the next redo is to go on to the revert before */
};

/* Each function may be NULL. */
struct applying {
    void (*progress)(size_t done, size_t total);
    /* More steps of the same revert, before and after those of the changes. Both fail with a
     * message. The second returns an enum finish. */
    int (*begin)(void *data, struct restorer *restorer);
    int (*finish)(void *data, struct restorer *restorer);
    void *data;
};

/* Takes back each change that is due (see history/choose.h). One that turns out to be impossible
 * gets a problem, and the rest go on. The caller holds the store's lock, and the context is ended
 * or frozen. Fails with a message if the store cannot be written. */
int history_apply(struct review *review, const struct applying *applying);
