/* Write xor execute. Where the plan restricts new programs, all that the agent can write is mounted
 * noexec. To approve a file is to mount a read-only copy of root's over it: so only the approved
 * bytes ever run, whatever happens to the file, and a change need only take the copy away. */
#pragma once

#include "root/keeper.h"

/* `target` is the file in the agent's tree, `source` the same file open for reading, and `changed`
 * its ctime when the user was asked. Gives the copy's mount id, or fails with a message. */
int program_cover(const struct keeper *keeper, int target, int source, int64_t changed);
void program_uncover(const struct keeper *keeper, int64_t mount_id);
