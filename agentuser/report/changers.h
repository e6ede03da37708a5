/* Who changed a path, in words and in JSON. */
#pragma once

#include "history/changers.h"

/* The turns in the form 1,3..5, or "-" for none. To be freed. */
NEVER_NULL char *changer_turns(const struct changer *changer);
/* The names of the latest few, to be freed. */
NEVER_NULL char *changers_text(const struct changers *list);
/* Says which journals could not be read, and which in the project of `path` are damaged. Returns
 * whether any could not be read. */
bool say_gaps(const struct past *past, const char *path);
