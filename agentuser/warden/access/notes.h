/* Paths that root's ledger is to have, so that the journal can be completed after a crash. */
#pragma once

#include "base/mem.h"

enum note {
    NOTE_NAME, /* a path of the user's in a write zone: what replaces it is not a new file */
    NOTE_OWN,  /* a path that the context created */
    NOTE_LENT, /* a file of the account's, to be found even if the user moves it */
};

/* Queues one, unless the ledger has it. */
void notes_add(enum note note, const char *path);
/* The ledger has this one already. */
void notes_recall(enum note note, const char *path);
bool notes_have(enum note note, const char *path);
/* Sends what is queued, and keeps it if that fails. Fails with a message. */
int notes_flush(void);
