/* Caps a context's memory and processor share by cgroup v2. The cgroup has the account's name. It
 * lies beside the keeper's in a scope of systemd's (client/scope.h), or at the top if the caller is
 * there. From any other cgroup, the agent would leave the limits of the caller behind. */
#pragma once

#include "root/keeper.h"

/* Makes the cgroup, if the plan has such caps and there is such a place. Returns whether it did. */
bool cgroup_make(const struct keeper *keeper);
/* Moves this process into it. Fails with a message. */
int cgroup_join(void);
/* Removes one at the top; systemd removes a scope. No error if there is none. Fails with a message.
 */
int cgroup_remove(const struct account *account);
