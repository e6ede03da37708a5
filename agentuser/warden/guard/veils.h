/* Gives the agent a veiled copy (guard/veil.h) of each git config that has a zone and holds a
 * credential. */
#pragma once

#include "warden/access/state.h"

/* Before the first command. Tells the user of them, and of each that can have no copy. */
void veils_start(struct warden *warden);
