/* Changes the zones of a running context. The warden makes a fresh zone's grants before it asks for
 * rezone_attach. All fail with a message. */
#pragma once

#include "root/keeper.h"

/* Adds the plan's zones. Sets `broken` if it fails half-way, so that the context must end. */
int rezone(struct keeper *keeper, const struct plan *plan, bool *ret_broken);
/* A mount on a name falls off when the user replaces that name. This opens such zones anew, at the
 * basic level the hidden ones, and counts them. If it fails, the context must end. */
int rezone_replaced(struct keeper *keeper);
/* Attaches the mounts of the fresh zones. */
int rezone_attach(struct keeper *keeper);
/* Makes a dormant zone writable. */
int rezone_wake(struct keeper *keeper, struct open_zone *zone);
