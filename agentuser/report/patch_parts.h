/* The two files that a patch is made from, and the patch. */
#pragma once

#include "base/buf.h"

struct side {
    const char *name; /* relative to the project */
    unsigned mode;    /* 0 if there is no file */
    struct buf bytes;
};

/* How a binary file's content is given: git checks it by the names of its repository's objects. */
enum binary_form { BINARY_LEFT_OUT, BINARY_SHA1, BINARY_SHA256 };

struct patch {
    struct buf head, hunks; /* both are empty if git would see no change */
    size_t added, removed;
    bool binary;
};
