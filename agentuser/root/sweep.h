/* Replays the ledger: goes through every tree and file that it names, and finds by owner and by
 * ACL what is the account's. So it also finds what was moved or copied, and can be run again. */
#pragma once

#include "root/live.h"

enum sweep_depth {
    SWEEP_TAG,     /* tag what the agent has created */
    SWEEP_JOURNAL, /* and journal it */
    SWEEP_FROZEN,  /* and hand it back, with every grant that only adds rights */
    SWEEP_END,     /* and the other grants too */
};

/* Goes on past a failure, and then fails with the first one's message. */
int sweep(struct live *live, const struct ledger_content *content, enum sweep_depth depth);
/* The same for a keeper, which reads its own ledger for it. */
int sweep_live(struct live *live, enum sweep_depth depth);

/* Opens the user's store and its journal with the user's rights. Fails with a message. */
int store_open(struct live *live, const char *path);
/* Appends a mark to the journal. */
int journal_mark(const struct live *live, unsigned kind, const char *name);
