/* agentuser run inside a context: the agent's end of broker/children.h. */
#pragma once

#include "client/session.h"
#include "survey/launch.h"

/* Whether we are an agent. */
bool child_is_due(void);
/* Runs the command in a new child context, and ends that. Fails with a message. */
int child_run(const struct request *request, char *const *command, struct ending *ret);
