/* Tries what only root can try, for `agentuser doctor`. */
#pragma once

#include "root/self/creds.h"

int probe(int connection, const struct user *caller);
/* Whether a context can have a listener for its traps: some sandboxes hold the one already. */
bool listener_is_available(void);
