/* Goes through a tree of any depth, with no recursion and few descriptors, following no symlink. */
#pragma once

#include "base/mem.h"

struct walk_entry {
    int dirfd;
    const char *name, *path;
    unsigned char type; /* a DT_ value; DT_UNKNOWN on some file systems */
};

enum { WALK_ENTER = 1 };

struct walk {
    /* Called for each name below the top, a directory before its content. Returns WALK_ENTER to go
     * into it, 0 to go on, or -errno (with a message) to stop. */
    int (*visit)(const struct walk_entry *entry, void *data);
    /* Optional: opens a directory for reading in place of path_open. */
    int (*open)(int dirfd, const char *path, int flags);
    /* Optional: called for a directory that cannot be read; returns 0 to go on. Without it, that
     * stops the walk. One that has vanished is always passed in silence. */
    int (*unreadable)(const char *path, int error, void *data);
    void *data;
    bool parallel; /* call these from several threads, which inherit the caller's credentials */
    bool spares_frozen; /* pass over each read-only snapshot below the top (node_is_frozen) */
};

/* An `unreadable` that goes on. */
int walk_pass_over(const char *path, int error, void *data);

/* `top_path` begins each entry's path. Fails with a message. */
int walk_tree(int top_fd, const char *top_path, const struct walk *walk);

/* Removes a name and all below it, opening up directories that the caller owns. It does not cross
 * into another mount. A missing name is no error. -errno, which is -ESTALE if a directory is
 * moved meanwhile. */
int remove_tree(int dirfd, const char *name);
