/* Appends a command's own entries to the journal, and folds each into the history as it goes. */
#pragma once

#include "history/fold.h"

struct writer {
    struct history *history;
    int fd;
    struct buf out;
    int64_t offset;  /* of what is in `out` */
    int64_t flushed; /* when, by time_steady */
    int error;       /* after a failed write, nothing more is written */
};

/* Fails with a message; close it all the same. */
int writer_open(struct history *history, struct writer *ret);
/* Gives the version that the entry shows. It is in the file only after a flush. */
NEVER_NULL const struct version *writer_add(struct writer *writer, struct entry entry);
/* Fails with a message. */
int writer_flush(struct writer *writer);
/* Flushes, and waits until all on the store's file system is on the disk. Fails with a message. */
int writer_sync(struct writer *writer);
void writer_close(struct writer *writer);
