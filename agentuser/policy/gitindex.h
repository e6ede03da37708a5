/* Git's index, read just far enough to tell whether a file is tracked. Pure. */
#pragma once

#include "base/buf.h"

/* Whether an index of version 2, 3 or 4 lists `name` with some content. An empty entry does not
 * count: it is what adding a hidden file's mask leaves. A damaged index lists nothing. */
bool gitindex_has(const struct buf *index, size_t hash_size, const char *name);
