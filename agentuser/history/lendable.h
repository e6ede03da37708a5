/* Which files a context gets back when it is resumed or thawed. */
#pragma once

#include "store/store.h"

/* Adds, in path_compare order, the paths that the context created and that are still its own: the
 * same inode, not kept, not changed by the user since; a directory only if all that it holds is its
 * own. Fails with a message. */
int history_lendable(const struct context *context, struct strings *ret);
