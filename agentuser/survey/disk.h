/* The policy's only way to look at the file system. Nothing here changes it or sets a message. */
#pragma once

#include "base/buf.h"

#include <sys/types.h>

/* What a path leads to. */
struct found {
    char *path; /* clean, and free of symlinks as far as it exists */
    int error;  /* 0, -ENOENT if it is missing, or another -errno */
    mode_t mode;
    uid_t owner;
    struct strings links; /* the symlinks on the way */
};
/* Follows `name`, from `directory` unless it is absolute. Paths may be of any length. */
struct found disk_find(const char *directory, const char *name);
void found_free(struct found *found);
#define AUTO_FOUND CLEANUP(found_free)

bool disk_has(const char *directory, const char *name);
/* Appends a regular file. Anything else is -EINVAL, so that a planted FIFO cannot block. */
int disk_read(const char *directory, const char *name, size_t limit, struct buf *out);
/* The first line of a small file, to be freed, or NULL. */
char *disk_line(const char *directory, const char *name);
/* Adds the sorted names in a directory: all with DT_UNKNOWN, else those that may be of `type`. */
int disk_list(const char *directory, unsigned char type, struct strings *out);
/* access(2) on a path that is free of symlinks. */
bool disk_allows(const char *path, int how);
