/* Files that are put in the agent's home before its command starts. */
#pragma once

#include <stdbool.h>

/* Replaces `name`, below $HOME, with a sealed file's bytes in one step, and makes missing parents.
 * An earlier agent may have prepared that home, so no link is followed. A name that lies in a
 * zone is left alone. Fails with a message. */
int seed_plant(const char *name, int sealed, bool is_link);
/* The same for a carried_kind, whatever is in its way. */
int seed_carry(const char *name, int sealed, int kind);
/* Adds the sealed file's lines to such a file, unless it holds them already. */
int seed_append(const char *name, int sealed);
/* Makes a file at the top of the home, if it can and none is there. */
void seed_offer(const char *home, const char *name, const char *text);
