/* All that is compared of a tree. Root takes it, and moves no time but a symlink's atime. */
#pragma once

#include "base/mem.h"

#include <sys/types.h>

enum field {
    FIELD_MODE,
    FIELD_GROUP_BITS,
    FIELD_SETGID,
    FIELD_OWNER,
    FIELD_CONTENT,
    FIELD_FIRST_NAME,
    FIELD_LINKS,
    FIELD_XATTRS,
    FIELD_MTIME,
    FIELD_ATIME,
    FIELD_LINK_ATIME,
    FIELD_CTIME,
    FIELDS
};

struct listed {
    char *path;
    ino_t inode;
    char *fields[FIELDS];
    unsigned ignored; /* a bit for each field that is not compared */
};

struct listing {
    struct listed *item;
    size_t count;
};

/* A time after `planted` is listed as "new". */
struct listing listing_take(const char *tree, int64_t planted);
void listing_free(struct listing *listing);
#define AUTO_LISTING CLEANUP(listing_free)

/* Describes the first difference, or gives NULL. An atime or a ctime that is new in `expected` is
 * not compared: inside it may have stayed as it was. */
char *listing_compare(const struct listing *expected, const struct listing *found);
