/* The user's list of the zones that may hold marked files: the file "marked" in agentuser's state
 * directory. Only there are opens watched, so that other runs pay nothing. All fail with a message.
 *
 *     agentuser-marked 1
 *     zone PATH WHOLE      WHOLE is 1 where no warden marks single files, so that all count.
 */
#pragma once

#include "format/plan.h"

/* Adds the zones in which that plan lets the agent write. */
int marked_add(const struct plan *plan);
/* Drops the zones at or below a clean path. */
int marked_forget(const char *path);
/* Flags what the plan shows of the listed zones, and adds a notice for each. */
int marked_watch(struct plan *plan, struct strings *notices);
