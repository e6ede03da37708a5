/* The two files that a patch is made from, and the patch. */
#pragma once

#include "base/buf.h"

struct side {
    const char *name; /* relative to the project */
    unsigned mode;    /* 0 if there is no file */
    struct buf bytes;
};

struct patch {
    struct buf head, hunks; /* both are empty if git would see no change */
    size_t added, removed;
    bool binary;
};
