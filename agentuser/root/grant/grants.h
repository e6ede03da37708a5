/* Sets the ACL entries that the warden asks for, never beyond the user's own rights, and sees to it
 * that the ledger has all that a sweep must go through. */
#pragma once

#include "root/grant/acl.h"

/* Opens `file->path` in a zone, and fills in the rest. Act as the user. -errno, with no message. */
int grants_open(const struct open_zone *zone, struct file *file);

/* These fail with a message. */

/* Serves the request `grant` of format/monitor.h. */
int grants_set(struct keeper *keeper, const struct open_zone *zone, struct buf *list,
               struct buf *ret_errors);
/* Notes a zone in the ledger; or each in which the agent can make files of its own. */
int grants_note_tree(struct keeper *keeper, const struct open_zone *zone);
int grants_note_trees(struct keeper *keeper);
/* Notes that the account may run outside the namespaces, and leave files in shared places. */
int grants_expose(struct keeper *keeper);
