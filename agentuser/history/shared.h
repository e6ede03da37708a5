/* Equal content is stored once, across all of a user's contexts: each version of more than a block
 * is also a hard link in `pool`, beside the stores, under its digest. The link count says whether
 * any store still needs it. Nothing here can fail: a version that is not shared is merely larger.
 */
#pragma once

#include "history/digest.h"
#include "history/dir_entry.h"

enum { SHARED_ABOVE = 4096 };

/* Makes a file of the store, which is open as `fd`, one with the pool's of that digest. */
void shared_join(const char *store, struct dir_entry file, int fd, struct digest digest);
/* Takes it out of the pool if no other store has it. Returns whether this is now its only name. */
bool shared_leave(const char *store, struct dir_entry file, struct digest digest);
/* Removes from the pool what no store has. */
void shared_prune(const char *store);
/* The room that a store takes on the disk, with all that it shares. */
int64_t shared_room(const char *store);
