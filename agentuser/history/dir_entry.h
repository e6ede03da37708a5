/* Reads and sets what a name holds, following no symlink in any part of its path. All return
 * -errno and set no message. */
#pragma once

#include "base/node.h"

/* A name in an open directory. */
struct dir_entry {
    int dirfd;
    const char *name;
};

/* Keeps the last directory open, since paths come in order. Zeroed, it is ready. */
struct cursor {
    struct buf directory;
    int fd; /* or why it could not be opened */
    struct buf extra;
};
void cursor_free(struct cursor *cursor);

/* The entry of a clean path, good until the cursor's next use. -ENOENT if what should be its
 * directory is anything else. */
int cursor_seek(struct cursor *cursor, const char *path, struct dir_entry *ret);
/* The path's node; a missing one is no error. Where its xattrs are not asked for or cannot be read,
 * it gets those of `known` (or NULL) if that is the same inode. */
int cursor_look(struct cursor *cursor, const char *path, bool xattrs, const struct node *known,
                struct node *ret);

/* Opens it without waiting and, if it is the user's, without moving its access time. */
int open_unnoticed(struct dir_entry place, int flags);
/* Opens a regular file of the user's, whatever its mode. */
int dir_entry_open(struct dir_entry place, int flags);
/* Opens the regular file `node` for reading, and changes no mode. -ESTALE if that is not there. */
int dir_entry_peek(struct dir_entry place, const struct node *node);
/* Holds a read lease for a moment: 0 if nobody has the file open for writing, else -EAGAIN; or why
 * no lease can be had. */
int probe_writers(int fd);
/* Renames, but never over anything. */
int dir_entry_move(struct dir_entry from, struct dir_entry to);
/* How many names a directory holds. */
int dir_entry_count(struct dir_entry place);
/* Gives it the owner (where allowed), xattrs, mode and, but for a directory, times of `want`.
 * `ret` is the result, also after a failure, and its xattrs are in `storage`. */
int dir_entry_dress(struct dir_entry place, const struct node *want, struct node *ret,
                    struct buf *storage);
int dir_entry_set_times(struct dir_entry place, const struct node *want);
int dir_entry_set_mode(struct dir_entry place, unsigned mode);
