/* What the agent leaves in its own home that the user may miss: see format/leftovers.h. */
#pragma once

#include "warden/access/state.h"

/* Once the usher is confined. A temporary home can be opened only while a process has it. */
void leftovers_begin(const struct warden *warden);
/* Once the agent is dead: copies them out of a temporary home, and lists them. */
void leftovers_keep(const struct warden *warden);
