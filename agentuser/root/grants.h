/* Gives the account its rights in each zone by ACL entries, never beyond the user's own. One
 * read-only scan, with the user's rights, finds the names for which those of "other" will not do.
 * Granting again changes nothing that is right already. */
#pragma once

#include "root/acl.h"

/* All fail with a message. */
int grants_make(struct live *live);
/* Scans a dormant place, or with NULL all of them, and makes it writable. Returns how many woke. */
int grants_wake(struct live *live, struct place *place);
/* Brings one file's grant up to date; with `in_use`, the right to write too. Act as the user. */
int grants_update(struct live *live, const struct place *place, const struct file *file,
                  bool in_use);
