/* Reads and sets what a name holds, following no symlink in any part of its path. All return
 * -errno and set no message. */
#pragma once

#include "base/node.h"

struct place {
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

/* The place of a clean path, good until the cursor's next use. -ENOENT if what should be its
 * directory is anything else. */
int cursor_seek(struct cursor *cursor, const char *path, struct place *ret);
/* The path's node; a missing one is no error. Where its xattrs are not asked for or cannot be read,
 * it gets those of `known` (or NULL) if that is the same inode. */
int cursor_look(struct cursor *cursor, const char *path, bool xattrs, const struct node *known,
                struct node *ret);

/* Opens it without waiting and, if it is the user's, without moving its access time. */
int open_unnoticed(struct place place, int flags);
/* Opens a regular file of the user's, whatever its mode. */
int place_open(struct place place, int flags);
/* Opens the regular file `node` for reading, and changes no mode. -ESTALE if that is not there. */
int place_peek(struct place place, const struct node *node);
/* Holds a read lease for a moment: 0 if nobody has the file open for writing, else -EAGAIN; or why
 * no lease can be had. */
int probe_writers(int fd);
/* Renames, but never over anything. */
int place_move(struct place from, struct place to);
/* How many names a directory holds. */
int place_count(struct place place);
/* Gives it the owner (where allowed), xattrs, mode and, but for a directory, times of `want`.
 * `ret` is the result, also after a failure, and its xattrs are in `storage`. */
int place_dress(struct place place, const struct node *want, struct node *ret, struct buf *storage);
int place_set_times(struct place place, const struct node *want);
int place_set_mode(struct place place, unsigned mode);
