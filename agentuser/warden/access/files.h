/* Reads and labels files that the user or the account owns, whatever their mode. Each first tries
 * as the user, then as the account if that is the owner, and last asks root. All return -errno. */
#pragma once

#include "base/reach.h"
#include "warden/access/state.h"

/* Has base/reach.h do the same. */
void files_set_owners(const struct identity *who);
/* node_stat and node_read_extra. */
int reach_stat(int dirfd, const char *name, struct node *ret);
int reach_extra(int fd, struct node *node, struct buf *storage);
/* Opens a name that should be of the node's type: for reading if that is harmless, else O_PATH. */
int reach_to_examine(int dirfd, const char *name, const struct node *node);
/* Sets the tag or the mark of xattr-tools/tag.h, or with "" removes it. */
int file_label(int fd, const struct node *node, const char *name, const char *value);
/* Whether anyone has it open or mapped for writing, or that cannot be told. */
bool file_has_writers(int fd);
/* Makes a node, with its `extra` in `storage`, what a plain run would have left: the journal's
 * view. */
int node_make_plain(int fd, struct node *node, struct buf *storage);
/* Whether its xattrs have this context's tag. */
bool node_has_own_tag(const struct node *node);
