/* A small file or a symlink, whole and in memory, so that what was judged is what gets written. No
 * symlink is ever followed. All return -errno, with no message. */
#pragma once

#include "base/buf.h"

enum { SNAPSHOT_LIMIT = 1 << 20 };

/* Zeroed, it is no file. */
struct snapshot {
    unsigned mode;
    int64_t mtime;
    struct buf bytes; /* a symlink's are its target */
};
void snapshot_free(struct snapshot *it);
#define AUTO_SNAPSHOT CLEANUP(snapshot_free)
extern const struct snapshot no_snapshot;

void snapshot_set(struct snapshot *it, const struct snapshot *to);
/* As git sees it: type, bytes, and whether the owner may execute it. */
bool snapshot_same(const struct snapshot *a, const struct snapshot *b);
bool snapshot_is_empty(const struct snapshot *it);
/* The mode that `it` gets where it replaces `old`: no chmod of the agent's opens a file to others.
 */
unsigned snapshot_mode_over(const struct snapshot *it, const struct snapshot *old);

/* A directory or a special file is read as no file. */
int snapshot_read(int dirfd, const char *path, struct snapshot *ret);
/* Makes it under a name of its own in the directory, which it gives, to be freed. */
int snapshot_draft(int dirfd, const struct snapshot *it, char **ret_name);
/* Writes it over the bytes of a regular file, which stays the same file. */
int snapshot_pour(int dirfd, const char *path, const struct snapshot *it);
/* Replaces or removes a name in one step. Makes the directories on the way. */
int snapshot_install(int dirfd, const char *path, const struct snapshot *it);
