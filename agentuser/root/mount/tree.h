/* The context's own tree of mounts: the system read-only, and each place at its real path. This
 * runs in the context's mount namespace, on mounts that root/mount/mounts.h has made. All fail with
 * a message. */
#pragma once

#include "root/keeper.h"

/* For the context's first process. */
int tree_build(const struct keeper *keeper);
/* For the keeper: attaches the fresh places. The agent sees each subtree appear whole. */
int tree_update(const struct keeper *keeper);
/* For the keeper: changes a place's mount, also for the processes that are in it. */
int tree_set_writable(const struct keeper *keeper, const struct open_zone *zone, bool writable);
/* For the keeper: mounts the view of the store's copy `name` at a path in a write zone. */
int tree_hold(struct keeper *keeper, const char *name, const char *path);
/* For the keeper: attaches a mount at a file of the agent's tree, or with -1 takes it off. */
int tree_cover(const struct keeper *keeper, int mount, int target);
