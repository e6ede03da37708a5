/* Keeps the agent's git from staging the stand-in of a hidden secret: an untracked one is ignored,
 * and refused if it is forced; a tracked one stays as the index has it. */
#pragma once

#include "survey/launch.h"

/* Adds that to the git settings in the agent's home, for the plan's blank zones. `launch` is NULL
 * for a child. A failure there shows in the next call on the connection. Fails with a message. */
int git_blinds_plant(int usher, const struct plan *plan, const struct launch *launch);
