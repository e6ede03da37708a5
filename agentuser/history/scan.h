/* Reads a store's journal from start to end, one entry in memory at a time. */
#pragma once

#include "format/journal.h"

struct scan {
    /* `offset` is where the entry's line begins. Its pointers hold only during the call. */
    void (*take)(const struct entry *entry, int64_t offset, void *data);
    /* Optional: called for a line that is passed over. A `torn` one is the last, and unfinished. */
    void (*damaged)(size_t line, bool torn, void *data);
    void *data;
    bool marks_only;
    /* To follow a journal that grows: where to begin, and where the last whole line ended. */
    int64_t from, *end;
    const int64_t *only; /* Optional: the offsets of the lines to read, ended by -1. */
};

/* A missing journal is an empty one. Fails with a message. */
int scan_journal(const char *store, const struct scan *scan);

/* The name of the MARK_DONE of a revert or redo that left something as it was. */
#define DONE_IN_PART "partial"

/* The name of the MARK_REVERT of one that goes back to the start, past the user's versions. */
#define REVERT_FORCED "force"

struct marks {
    int64_t redo;  /* the offset of the latest revert that is not redone yet, or 0 */
    bool more;     /* there is such a revert before that one too */
    int64_t ended; /* the time of the last MARK_END, or 0 */
};
int scan_marks(const char *store, struct marks *ret);

/* False only if no entry's path is at or below one of `tops`. Far quicker than a scan. */
bool scan_may_name(const char *store, const struct strings *tops);
