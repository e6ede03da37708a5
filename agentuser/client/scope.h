/* Where systemd is in charge of the cgroups, a context with caps gets a delegated scope. The keeper
 * runs in its KEEPER_CGROUP, and makes the agent's cgroup beside that. */
#pragma once

#include "format/limits.h"

#include <sys/types.h>

/* Starts the helper in such a scope, and returns its connection. The place for its pid may be NULL.
 * Negative if the limits need none, if systemd gives none, or if the scope would be free of a limit
 * that binds this process. The helper is then to be started as usual. */
int scope_spawn_keeper(const struct limits *limits, pid_t *ret_pid);
