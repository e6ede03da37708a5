/* The gate keeps the user's files in a private zone closed with no ACL on any of them, so it also
 * covers those that arrive during the run: on the context's own mount, fanotify holds each open
 * until a process of ours has seen that the file is the account's. */
#pragma once

#include "root/live.h"

/* Puts the gate on a place's mount, which must have no mounts below it. -errno. */
int gate_add(struct live *live, const struct place *place);
/* Starts that process. The kernel lets waiting opens through once the gate's last descriptor
 * closes, so it and the keeper each hold one, and each kills the context if the other dies. Returns
 * a pidfd of it, or fails with a message. */
int gate_start(const struct live *live);
