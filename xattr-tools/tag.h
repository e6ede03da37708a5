/* The tag: the UUID of the context that created a file, as 36 characters in an xattr. It is a
 * label for people and tools; the journal, not the tag, says what belongs to a context. */
#pragma once

#include "format/plan.h"

#define TAG_XATTR "user.agentuser.id"
/* On files that a context wrote after it had read something sensitive. The broker says what the
 * value means. */
#define MARK_XATTR "user.agentuser.sensitive"

/* Each takes any descriptor of the file (O_PATH too), and returns 0 or -errno with no message. */

/* -ENODATA if it has none or cannot hold one; -EBADMSG if the value is no UUID. */
int tag_get(int fd, char ret[UUID_SIZE]);
int tag_set(int fd, const char *context);
/* No error if it has none. */
int tag_clear(int fd);

/* As tag_get, for a name in a directory, in one system call and following no final symlink. Older
 * kernels need `path`, which leads to the same file: so this is not for root's use on a user's
 * tree. */
int tag_get_at(int dirfd, const char *name, const char *path, char ret[UUID_SIZE]);
