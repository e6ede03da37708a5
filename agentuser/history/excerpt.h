/* Tells which lines of a journal bear on a stretch of it: the marks, and all that is ever said of
 * the paths that the stretch changed, and of those that shared a file with them. */
#pragma once

#include "base/map.h"
#include "history/fold.h"

struct excerpts {
    struct excerpt_line *lines;
    size_t line_count;
    struct map keys; /* the kin of each path and inode */
    size_t *kin;     /* for each, one that it is joined with, or itself. The marks have 0. */
    size_t kin_count;
};

/* Reads the journal once. Fails with a message; free it all the same. */
int excerpts_load(const char *store, struct excerpts *ret);
void excerpts_free(struct excerpts *excerpts);
#define AUTO_EXCERPTS CLEANUP(excerpts_free)

/* The offsets of the lines for a scope, in order and ended by -1. To be freed. */
NEVER_NULL int64_t *excerpts_choose(struct excerpts *excerpts, struct scope scope);
