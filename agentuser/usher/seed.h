/* Files that are put in the agent's home before its command starts. */
#pragma once

#include <stdbool.h>

/* Replaces `name`, below $HOME, with a sealed file's bytes in one step, and makes missing parents.
 * An earlier agent may have prepared that home, so no link is followed. Fails with a message. */
int seed_plant(const char *name, int sealed, bool is_link);
