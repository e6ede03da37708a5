/* A ref's value is in more files than the one that git writes: a branch with no file of its own is
 * in packed-refs, and the index means something only against HEAD. So when the agent changes a
 * repository's state, those other files are kept as they then are. */
#pragma once

#include "history/left.h"

/* Zeroed, it is empty. */
struct besides {
    struct beside {
        char *git_dir;
        int64_t time;        /* of the first change there */
        struct buf old_head; /* if HEAD was replaced: its branch is kept too */
    } * item;
    size_t count;
};

void besides_note(struct besides *besides, const struct entry *entry);
/* For an ENTRY_SAVED, with its blob. */
void besides_note_saved(struct besides *besides, const struct entry *entry, int fd);
/* Keeps the files for all that was noted, adds their sums to `out`, and empties the list. */
void besides_flush(struct besides *besides, struct left *left, struct buf *out);
