/* The user's own programs for reading changes: the pager, and a diff tool. Neither is named by a
 * file, or looked for in a directory, that the context could write. */
#pragma once

#include "report/patch_parts.h"
#include "store/store.h"

/* pager_start, with the pager that git would use. */
void viewer_start_pager(const struct context *context);

struct viewer {
    const struct context *context;
    const char *command; /* a line of shell, which gets two more words */
    bool asks;           /* before each file but the first */
    size_t shown;
};
/* Gives the tool escaped copies of both sides, in STORE/shown, where they stay until the next
 * viewer's first. Fails with a message; with -ECANCELED if the user has seen enough. */
int viewer_open(struct viewer *viewer, const struct side *old, const struct side *new);
