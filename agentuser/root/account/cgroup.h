/* Caps a context's memory and processor share by cgroup v2, in /sys/fs/cgroup/agentuser/NAME. */
#pragma once

#include "root/keeper.h"

/* Makes the cgroup, if the plan has such caps. Returns whether it did. */
bool cgroup_make(const struct keeper *keeper);
/* Moves this process into it. Fails with a message. */
int cgroup_join(const struct account *account);
/* No error if there is none. Fails with a message. */
int cgroup_remove(const struct account *account);
