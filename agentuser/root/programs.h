/* Write xor execute. Where the plan restricts new programs, all that the agent can write is mounted
 * noexec. To approve a file is to mount a read-only copy of root's over it: so only the approved
 * bytes ever run, whatever happens to the file, and a change need only take the copy away. */
#pragma once

#include "root/live.h"

/* `fd` is the file in the agent's tree, and `seen` how it was when the user was asked. Fails with a
 * message. */
int program_approve(struct live *live, int fd, const struct node *seen);
/* Whether the kernel would refuse to run this file of the agent's tree for want of an approval. */
bool program_needs_approval(int fd, struct node *ret);
bool programs_are_approved(void);
/* Revokes the approval that is the mount with this id, if any. */
void program_revoke(const struct live *live, uint64_t mount_id);
/* Revokes those whose file has been changed from outside. */
void programs_check(const struct live *live);
