/* Finds by their owner the files that the agent made unseen: with no traps, in a direct session, or
 * just before a crash. It goes through the trees that root's ledger names. */
#pragma once

#include "warden/access/state.h"

/* Whether there can be such files now. */
bool claims_are_due(const struct warden *warden);

enum claim_depth {
    CLAIM_TAG,     /* tag them */
    CLAIM_JOURNAL, /* and journal them */
    CLAIM_RETURN,  /* before root hands them back */
    CLAIM_END,     /* for the last time */
};

/* One of the account's files in a protected zone. */
struct holding {
    char *path;
    uint64_t inode;
    int64_t mtime;
};
struct holdings {
    struct holding *item; /* each directory before its content */
    size_t count;
};
void holdings_free(struct holdings *holdings);

/* Adds to `ret`, unless that is NULL. What cannot be journaled is only told of, since that must not
 * keep the user's files from them. Fails with a message. */
int claim_files(struct warden *warden, enum claim_depth depth, struct holdings *ret);
/* Claims, and has root hand back. */
int claim_and_return(struct warden *warden, enum claim_depth depth, struct holdings *ret);
