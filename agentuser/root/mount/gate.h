/* The gates: on the context's own mount of a place, fanotify holds each open of a file until a
 * process of ours has answered. That keeps the user's files in a private zone closed with no ACL on
 * any of them, also those that arrive during the run; and it lets the broker act before the first
 * byte of a sensitive or marked file is read. */
#pragma once

#include "root/keeper.h"

/* Puts a gate on a zone's mount, which must have no mounts below it. -errno. */
int gate_add(struct keeper *keeper, enum gate gate, int mount);
bool gates_exist(const struct keeper *keeper);
/* Starts agentuser-gate, if there are gates. The kernel lets waiting opens through once a gate's
 * last descriptor closes, so it and the keeper each hold one, and each kills the context if the
 * other dies. Until its exec it holds `report`, on which it tells of a failure. Fails with a
 * message. */
int gate_start(struct keeper *keeper, int report);
