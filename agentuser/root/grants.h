/* Gives the account its rights in each zone by ACL entries, never beyond the user's own. One
 * read-only scan, with the user's rights, finds the names for which those of "other" will not do.
 * Granting again changes nothing that is right already. */
#pragma once

#include "root/live.h"

/* Both fail with a message. */
int grants_make(struct live *live);
/* Lends the context its own files from earlier runs, as far as they are still the user's. */
int grants_lend(struct live *live, const struct strings *paths);
