/* The view: an idmapped mount on which the user's uid and groups show as the agent's. The kernel
 * then gives the agent exactly the user's rights there, and nothing on disk changes.
 *
 * The user's supplementary groups show as gids from a reserved block, which the agent is in. They
 * are on no file, so outside the view they grant nothing. */
#pragma once

#include "root/keeper.h"

/* Puts the view on a detached mount and all below it. -errno, with no message. */
int view_apply(struct keeper *keeper, int mount);
/* Chooses the stand-ins for the user's groups, which the agent must be given when it starts, and
 * sets `first_uid` by whether they are free. Call it before the ledger is made. Fails as `is_taken`
 * does. */
int view_choose_groups(struct keeper *keeper, int (*is_taken)(gid_t gid));
