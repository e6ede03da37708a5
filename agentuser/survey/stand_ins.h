/* Puts agentuser-request first on the agent's PATH, under the names that [commands] has. */
#pragma once

#include "survey/launch.h"

/* Adds the links and variables to a launch that has its terms and environment. */
void stand_ins_add(struct launch *launch);
