/* Programs that the user has approved: see root/mount/programs.h. */
#pragma once

#include "base/node.h"

/* `fd` is the file in the agent's tree, and `seen` how it was when the user was asked. Fails with a
 * message. */
int program_approve(int fd, const struct node *seen);
/* Whether the kernel would refuse to run this file of the agent's tree for want of an approval. */
bool program_needs_approval(int fd, struct node *ret);
bool programs_are_approved(void);
/* Revokes the approval that is the mount with this id, if any. */
void program_revoke(uint64_t mount_id);
/* Revokes those whose file has been changed from outside. */
void programs_check(void);
