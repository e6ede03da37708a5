/* Reads and changes the owner and ACL of one file, through a descriptor. These are the only places
 * where root changes a user's file, and each change is announced in the ledger first. */
#pragma once

#include "format/monitor.h"
#include "root/keeper.h"

/* All return -errno and set no message. */

/* The first half of a grant: notes the file's base in the ledger, and gives the rights to set.
 * Returns 0 if the file has them already. Hold LOCK_ACLS, and commit the ledger, until acl_set. */
int acl_prepare(struct keeper *keeper, const struct file *file, struct verdict verdict,
                struct rights *ret);
int acl_set(const struct file *file, const struct rights *rights);
/* Takes the account's entries out, of a default ACL too. With `only_widening`, one that takes a
 * right away from the agent stays. */
int acl_take_back(struct keeper *keeper, const struct file *file, bool only_widening);

/* How the file would be with no grant: gives that mode, and appends that ACL. 0 if it has none. */
int acl_read_plain(const struct keeper *keeper, const struct file *file, struct buf *ret);

/* Makes the account its owner. The ledger must have it as lent, or be sure to sweep it. */
int lend(const struct identity *who, const struct file *file);
/* Makes a file of the account's the user's, never setuid. Others are left alone. */
int hand_back(const struct identity *who, const struct file *file);
