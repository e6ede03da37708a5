/* What a path held before a context began, as far as agents have changed it since: the context
 * itself, its relatives, or a later one. What only the user has changed counts as it is now. */
#pragma once

#include "history/review.h"

/* Zeroed but for `review`, it is ready. The review may be of any scope. */
struct baseline {
    struct review *review;
    int64_t since;
    bool has_later, is_unwatched;
    struct baseline_source **sources;
    size_t count;
};

/* The type and permissions of a clean path, or 0 if it held nothing. */
unsigned baseline_mode(struct baseline *baseline, const char *path);
/* Appends a regular file's bytes. -ENOENT if it was no such file, or another -errno if they are not
 * known. No symlink is followed, and no message is set. */
int baseline_read(struct baseline *baseline, const char *path, struct buf *out);
/* Whether an agent has changed it. */
bool baseline_differs(struct baseline *baseline, const char *path);
void baseline_free(struct baseline *baseline);
