/* One file's change in the format of `git diff`. */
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

/* Fills a zeroed patch. The sides are of one type, or one is no file. A file with a NUL is binary,
 * and its content is given only `with_binary`. Fails with a message. */
int patch_make(const struct side *old, const struct side *new, bool with_binary, struct patch *ret);
void patch_free(struct patch *patch);
#define AUTO_PATCH CLEANUP(patch_free)

/* Appends a prefix and a name, in quotes unless it is printable ASCII with no space. */
void patch_quote(struct buf *out, const char *prefix, const char *name);
