/* Finds the name that someone outside the context has given a file. It changes nothing. */
#pragma once

#include "history/review.h"

struct moved_file {
    char *path;
    struct node node;
};

/* The files that may have got their names since. Start it with only `review` set. */
struct moved {
    struct review *review;
    bool is_listed;
    struct moved_file *files;
    size_t count;
};
void moved_free(struct moved *moved);
#define AUTO_MOVED CLEANUP(moved_free)

/* The path of the file that was last seen as `version` at the path of `change`: the same inode, or
 * the one new file that has most of its lines. NULL if there is none. */
const char *moved_find(struct moved *moved, const struct change *change,
                       const struct version *version);
