/* The process that ran the helper: nothing that it set up is trusted, and the helper speaks to it
 * only by messages (format/helper.h). */
#pragma once

#include "base/mem.h"

/* Scrubs the environment, descriptors, signals, limits and working directory, and leaves the
 * caller's session, so that its terminal can no longer stop or kill us. Returns the connection. */
int caller_leave(void);

/* The resource limits that the agent is to have are first the caller's. `rlimits_for_agent` puts
 * them in force. So does `rlimits_for_session`, but leaves PAM's modules enough to work with.
 * `rlimits_for_helper` takes any that were set since as the agent's, and lifts them all. */
void rlimits_for_agent(void);
void rlimits_for_session(void);
void rlimits_for_helper(void);

/* Fails with a message if a limit stayed so low that it would decide which of root's steps fail. */
int rlimits_check(void);
