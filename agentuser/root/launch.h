/* Takes a plan to a running context: account, PAM session, mounts, grants, and the usher. */
#pragma once

#include "root/live.h"

/* Fails with a message; the caller then ends the context, if it has a ledger. Gives the keeper's
 * listening socket, and the broker's. */
int launch(struct live *live, int *ret_listener, int *ret_broker);
/* Kills the context's first process, and with a pid namespace all others, and waits for it. */
void launch_stop(struct live *live);
