/* Whole reads, writes and copies on descriptors. These return -errno and set no message. */
#pragma once

#include "base/buf.h"

#include <sys/types.h>

int write_all(int fd, const void *bytes, size_t size);
/* Appends all that is left to read. -EFBIG past `limit` bytes. */
int read_all(int fd, size_t limit, struct buf *out);
/* The same for a file by name, which may be a symlink. */
int read_file(int dirfd, const char *name, size_t limit, struct buf *out);
/* Copies all of `from` into the empty file `to`: a reflink if possible, else keeping holes. */
int copy_content(int from, int to);
/* Whether two regular files can be read and have the same bytes. Holes in both are not read. */
bool contents_match(int one, int other);

/* The name under /proc by which an O_PATH descriptor can be read, changed or opened anew. */
struct fd_name {
    char text[32];
};
struct fd_name fd_name(int fd);
#define FD_NAME(fd) (fd_name(fd).text)
/* Opens the very file that `fd` holds, with O_CLOEXEC added. */
int reopen(int fd, int flags);
/* The target of a symlink, to be freed; NULL and errno on failure. An empty name means `dirfd`. */
char *read_link(int dirfd, const char *name);
