/* What the user is told, on stderr, once a run is over. */
#pragma once

#include "store/store.h"

/* A few names with their line counts, the commits, what is ignored, what summary_warn says, and the
 * command that undoes it all. With `json`, one line of JSON in their place. */
void summary_print(const struct context *context, bool json);
/* Calls out each guarded path, or path below one, that is new or changed. Else it is silent. */
void summary_warn(const struct context *context);
