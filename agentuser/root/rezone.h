/* Changes the zones of a running context. Both fail with a message. */
#pragma once

#include "root/live.h"

/* Adds the plan's zones to a frozen context, whose grants that only add rights are taken back
 * already. Sets `broken` if it fails half-way, so that the context must end. */
int rezone(struct live *live, const struct plan *plan, bool *ret_broken);
/* A mount on a name falls off when the user replaces that name. This mounts such places again, or
 * at the basic level denies the hidden ones again; if it fails, the context must end. */
int rezone_replaced(struct live *live);
