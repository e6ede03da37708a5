/* Every version that a journal names: which file each is of, and which have the same bytes. This
 * does not depend on the mark that a command goes back to. No system calls. */
#pragma once

#include "base/map.h"
#include "format/journal.h"
#include "history/pool.h"
#include "history/sums.h"
#include "history/version.h"

struct version_index {
    struct pool pool;
    struct sums sums;
    struct map inodes, extras;
    const struct version **versions; /* by offset */
    size_t version_count, saved_count;
    unsigned epoch;
    int64_t highest_blob;
    bool damaged; /* a SAVED may have been lost */
};

void version_index_init(struct version_index *index);
void version_index_free(struct version_index *index);

/* In both, `known` is what the path last held, or NULL; and `busy` says that the agent was still
 * at work on that. */

/* Takes in an entry that has a node, and gives the version that it shows. */
NEVER_NULL const struct version *version_index_add(struct version_index *index,
                                                   const struct entry *entry, int64_t offset,
                                                   const struct version *known, bool busy);
/* The version for a node that was just read from the disk. It leaves no trace in the index. */
NEVER_NULL const struct version *version_index_match(struct version_index *index,
                                                     const struct node *node,
                                                     const struct version *known, bool busy);
/* The file that an inode on disk is, or NULL. */
struct inode *version_index_inode(const struct version_index *index, const struct node *node);
/* For the first entry that names a file: whether the agent only gave it one more name. */
bool is_new_link(const struct entry *entry);
