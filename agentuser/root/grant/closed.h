/* Files that the user or the agent has closed with chmod, or moved. Root takes the one step that
 * their owner could have allowed. All return -errno and set no message. */
#pragma once

#include "root/ledger/ledger.h"

/* Names the two owners, and has base/reach.h use these steps. */
void closed_set_owners(const struct identity *who);
/* Whether it is an ordinary file or directory of one of them. */
bool closed_is_owned(int fd);
/* Opens one name in such a directory, as O_PATH. */
int closed_step(int dirfd, const char *name);
/* Opens such a file or directory for reading. */
int closed_reopen(int fd);
/* The file that an item's handle names, as O_PATH. -ENODEV if its file system is not mounted where
 * it was; another -errno if it is gone or handles are of no use here. */
int closed_find_moved(const struct item *item);

/* Whether it is in /proc, /sys or the like, where being the owner is not what gives access. */
bool is_kernel_interface(int fd);
