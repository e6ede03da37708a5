/* The one way in which a context ends, for its keeper, for destroy and for gc. */
#pragma once

#include "root/keeper.h"

/* Its first step alone: kills the account's processes. Fails with a message. */
int context_kill(struct keeper *keeper);
/* Kills the account's processes, replays its ledger, which must be locked, and withdraws it. It can
 * be run again. On failure the ledger stays, so the uid is not given out. Fails with a message. */
int context_end(struct keeper *keeper, const char *why);

struct ending {
    const char *wanted; /* a UUID; with none, all that have expired or are orphans */
    bool dry_run;
    bool report; /* tell of each */
};
/* Ends contexts of the caller's, by their keepers if they have any, and goes on past a failure.
 * For root that is anyone's, if it names one or has them reported. */
int contexts_end(int connection, const struct user *caller, struct ending ending);
