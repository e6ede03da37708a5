/* The witness: a fanotify group that hears of each file that is written through the context's own
 * mounts, so that an open with O_EXCL needs no trap. It stays with us, since whoever holds such a
 * group can have it open any file. The warden gets names: see warden/record/arrivals.h. */
#pragma once

#include "root/keeper.h"

/* Leaves `keeper->witness` at -1 if fanotify is not to be had. */
void witness_start(struct keeper *keeper);
/* Returns whether it will hear of this mount. That covers none below it. */
bool witness_add(const struct keeper *keeper, int mount);
/* A descriptor that is readable while it has news, and of no other use; or -errno. */
int witness_bell(const struct keeper *keeper);
/* Appends the next of its news, and returns whether there may be more. */
bool witness_tell(const struct keeper *keeper, struct buf *out);
