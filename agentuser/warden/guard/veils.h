/* Gives the agent a veiled copy (guard/veil.h) of each git config that has a zone and holds a
 * credential. */
#pragma once

#include "warden/access/state.h"

/* Before the first command, and before the agent goes on with other zones. It deals with each
 * config that is new, or has come into a write zone or left one. Tells the user of them, and of
 * each that can have no copy. */
void veils_look(struct warden *warden);
