/* Frees the room that ended contexts take in the user's store. */
#pragma once

#include "store/store.h"

enum { PRUNE_AGE = 30 * 86400 }; /* unless the user gives another */

/* Removes each ended context that has nothing left to revert or redo (`why` is "empty"), or whose
 * journal was last written over `age` seconds ago ("old"), with its saved versions. Calls `report`
 * for each; with `dry_run` that is all it does. Goes on past a failure, and then fails with a
 * message. */
int history_prune(bool dry_run, int64_t age,
                  void (*report)(const struct context *context, const char *why, void *data),
                  void *data);

/* What is left to do with a context. */
struct remains {
    size_t changes; /* as `files` would list them */
    bool redo;
    bool damaged; /* so there may be more */
    /* If the context is spent (store/index.h), the size of its journal; else 0. */
    int64_t spent_at;
};
int history_remains(const struct context *context, struct remains *ret);
/* Tells the index if the context is spent, unless finding that out would take a while. */
void history_note_if_spent(const struct context *context);
