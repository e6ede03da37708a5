/* What a call is about to meet in this process's tree. */
#pragma once

#include "call.h"

#include <sys/types.h>

enum fact {
    UNSAFE = 1 << 0, /* it could leave the tree, close it, or wait at a FIFO or write to it */
    /* What it asks for. */
    ASKS_NAME = 1 << 1, /* to come or go */
    ASKS_FILE = 1 << 2, /* anything but a name */
    ASKS_MODE = 1 << 3, /* for a file that exists, by chmod or an ACL */
    ASKS_SETUID = 1 << 4,
    ASKS_SETGID = 1 << 5, /* for anything but a directory */
    ASKS_NOATIME = 1 << 6,
    ASKS_PATH_HOW = 1 << 7,      /* O_PATH, of openat2 */
    ASKS_TIMES_READING = 1 << 8, /* futimens, but not on a regular file open for writing */
    /* A file that it names. */
    NAMED = 1 << 9, /* so is the directory that holds the name */
    PLANTED = 1 << 10,
    SEVERAL_NAMES = 1 << 11, /* now, or at an earlier call */
    SETGID_FILE = 1 << 12,
    SPECIAL_FILE = 1 << 13, /* a FIFO or a socket */
    NAME_REMOVED = 1 << 14, /* it is named by a descriptor, whose own name is gone */
    DEVICE = 1 << 15,       /* a whiteout, which is the one kind that anyone may make */
    UNLISTED = 1 << 16,     /* it or a directory on its way was ever closed to listing or search */
};

enum { MOST_NAMED = 4096 };

struct scene {
    const char *tree;
    int64_t planted; /* the time by which that was done */
    struct named {
        ino_t inode;
        unsigned facts;
    } named[MOST_NAMED];
    size_t named_count;
};

/* Also notes them for each file that the call names. */
unsigned facts_of(const struct call *call, struct scene *scene);
/* Those of all the calls that have named a file. */
unsigned facts_noted(const struct scene *scene, ino_t inode);
