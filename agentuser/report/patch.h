/* One file's change in the format of `git diff`. */
#pragma once

#include "report/patch_parts.h"

/* Fills a zeroed patch. The sides are of one type, or one is no file. A file with a NUL is binary,
 * and its content is given in that form. Fails with a message. */
int patch_make(const struct side *old, const struct side *new, enum binary_form form,
               struct patch *ret);
void patch_free(struct patch *patch);
#define AUTO_PATCH CLEANUP(patch_free)

/* Appends a prefix and a name, in quotes unless it is printable ASCII with no space. */
void patch_quote(struct buf *out, const char *prefix, const char *name);
