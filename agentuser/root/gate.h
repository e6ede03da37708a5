/* The gates: on the context's own mount of a place, fanotify holds each open of a file until a
 * process of ours has answered. That keeps the user's files in a private zone closed with no ACL on
 * any of them, also those that arrive during the run; and it lets the broker act before the first
 * byte of a sensitive or marked file is read. */
#pragma once

#include "root/live.h"

/* Puts a gate on a place's mount, which must have no mounts below it. -errno. */
int gate_add(struct live *live, enum gate gate, int mount);
bool gates_exist(const struct live *live);
/* Starts that process. The kernel lets waiting opens through once the gate's last descriptor
 * closes, so it and the keeper each hold one, and each kills the context if the other dies. Returns
 * a pidfd of it, or fails with a message. */
int gate_start(const struct live *live);
