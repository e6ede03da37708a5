/* Holds the agent's version of a guarded file against the user's. What the user has changed reaches
 * the agent, and what is harmless reaches the user. */
#pragma once

#include "warden/guard/held.h"

/* Reads what the user's side has vouched for (guard/waiting.h). Returns whether that is news. */
bool weigh_load_vouched(const struct warden *warden);
/* Unless it is to be `thorough`, it passes over a file whose stamps are as they were. */
void weigh(struct warden *warden, struct held_file *file, bool thorough);
