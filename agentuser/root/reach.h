/* Finds again what the user or the agent has since closed off or moved. */
#pragma once

#include "root/ledger.h"

/* Names the two owners that `reach` serves. */
void reach_owners(uid_t user, uid_t agent);
bool reach_is_owner(uid_t uid);
/* path_open with the rights in force, which are to be the user's. Reading from what it opens leaves
 * the access time of the user's own files alone. */
int reach_plainly(int dirfd, const char *path, int flags);
/* The same, but where those rights fail, root takes single steps, and only out of or into a
 * directory that the user or the agent owns: either could have opened that up with chmod. */
int reach(int dirfd, const char *path, int flags);
/* node_stat, reopen and node_read_extra in the same way. */
int reach_stat(int dirfd, const char *name, struct node *ret);
int reach_reopen(int fd, int flags);
int reach_extra(int fd, struct node *node, struct buf *storage);
/* Opens a name that should be of the node's type: for reading if that is harmless, else O_PATH. */
int reach_to_examine(int dirfd, const char *name, const struct node *node);
/* The file that an item's handle names, as O_PATH. -ENODEV if its file system is not mounted where
 * it was; another -errno if it is gone or handles are of no use here. */
int reach_moved(const struct item *item);
