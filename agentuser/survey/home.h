/* The agent's own home in a plan. */
#pragma once

#include "policy/profile.h"
#include "survey/launch.h"
#include "survey/user_dirs.h"

/* Once the zones are decided: has it shown at the user's home path, or says why not. */
void home_place(const struct user_dirs *user, const struct profile *profile, struct launch *launch);
/* Once all other seeds are there. Where the user's whole home is a zone, a temporary one gets a
 * symlink to each name in it that is not dotted. */
void home_link(const struct user_dirs *user, struct launch *launch);
