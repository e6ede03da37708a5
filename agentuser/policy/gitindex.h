/* Git's index, read just far enough to tell whether a file is tracked. Pure. */
#pragma once

#include "base/buf.h"
#include "base/map.h"

/* The name of the file in the git directory that holds the rest of a split index, to be freed; or
 * NULL. */
char *gitindex_shared_name(const struct buf *index, size_t hash_size);
/* Whether an index of version 2, 3 or 4 lists `name` with some content. `shared` is that other
 * file, or empty. An empty entry does not count: it is what adding a hidden file's mask leaves. Nor
 * does the entry of a sparse index for a whole directory. A damaged index lists nothing. */
bool gitindex_has(const struct buf *index, const struct buf *shared, size_t hash_size,
                  const char *name);
/* The same for all the names of an index that is not split: puts the hash_text of each. */
void gitindex_list(const struct buf *index, size_t hash_size, struct map *ret);
/* Also those with no content, and those of either part of a split index. */
void gitindex_list_all(const struct buf *index, size_t hash_size, struct map *ret);
