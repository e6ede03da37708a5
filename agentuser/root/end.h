/* The one way in which a context ends, for its keeper, for destroy and for gc. */
#pragma once

#include "root/keeper.h"

/* Its first step alone: kills the account's processes. Fails with a message. */
int context_kill(struct keeper *keeper);
/* Kills the account's processes, replays its ledger, which must be locked, and withdraws it. It can
 * be run again. On failure the ledger stays, so the uid is not given out. Fails with a message. */
int context_end(struct keeper *keeper, const char *why);

/* Ends a context of the caller's, or for root anyone's, by its keeper if it has one. */
int context_destroy(int connection, const struct user *caller, const char *context);
/* Ends those that are expired or orphaned: the caller's, or with `everyone` all. With `report`,
 * tells of each. Goes on past a failure. */
int contexts_collect(int connection, const struct user *caller, bool everyone, bool dry_run,
                     bool report);
