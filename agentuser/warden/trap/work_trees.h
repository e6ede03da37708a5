/* Keeps git from dropping a work tree that only looks deleted. The plan shows a sign of life for
 * those that were known at the start; this also covers one that the user adds later. */
#pragma once

#include "warden/trap/call.h"

/* Fails with a message if the spot is part of git's record of a work tree of the user's that is
 * there, and hidden from the agent. */
int work_trees_check_removal(const struct trapped_call *call, const struct resolved_name *spot);
