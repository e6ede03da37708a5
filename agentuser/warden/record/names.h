/* Tells files apart, and counts, for a file with hard links, the names under which the journal has
 * it. */
#pragma once

#include "base/node.h"

/* Identifies an inode, and with its state a version of it. */
uint64_t node_identity(const struct node *node);
uint64_t node_fingerprint(const struct node *node);
/* For a file that is to go within the tick of the clock in which it was born. The next to get its
 * number would have its identity too, so this holds on to it until the clock has moved. */
void names_keep_apart(int dirfd, const char *name, const struct node *node);
void names_let_go(void);

/* The journal says that `path` holds `node`. */
void names_note(const char *path, const struct node *node);
unsigned names_known(const struct node *node);
/* After the user's own commands, which may have changed any of them. */
void names_forget(void);
