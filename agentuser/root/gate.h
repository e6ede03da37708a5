/* The gate keeps the user's files in a private zone closed with no ACL on any of them, so it also
 * covers those that arrive during the run: on the context's own mount, fanotify holds each open
 * until the keeper has seen that the file is the account's. */
#pragma once

#include "root/live.h"

/* Puts the gate on a place's mount, which must have no mounts below it. -errno. */
int gate_add(struct live *live, const struct place *place);
/* The kernel lets waiting opens through once the gate's last descriptor closes. So this starts a
 * second process that holds it until the context is dead. Fails with a message. */
int gate_hold(const struct live *live);
/* Answers the opens that wait. */
void gate_serve(const struct live *live);
