/* What a call is about to meet in this process's tree. */
#pragma once

#include "call.h"

#include <sys/types.h>

enum fact {
    /* It could leave the tree, close it, or wait for ever. */
    UNSAFE = 1 << 0,
    /* The mode that it gives. */
    ASKS_SETUID = 1 << 1,
    ASKS_SETGID = 1 << 2,
    ASKS_NOATIME = 1 << 3,
    /* A file that it names. */
    PLANTED = 1 << 4,
    NO_DIRECTORY = 1 << 5,
    SEVERAL_NAMES = 1 << 6,
    SPECIAL_FILE = 1 << 7, /* a FIFO or a socket */
    NAME_REMOVED = 1 << 8, /* it is named by a descriptor, whose own name is gone */
};

enum { MOST_NAMED = 4096 };

struct scene {
    const char *tree;
    int64_t planted; /* the time by which that was done */
    /* The files that calls have named, and their directories. */
    ino_t named[MOST_NAMED];
    size_t named_count;
};

bool scene_has_named(const struct scene *scene, ino_t inode);
/* Also notes which files it names. */
unsigned facts_of(const struct call *call, struct scene *scene);
