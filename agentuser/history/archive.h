/* Follows a journal as the user, away from the agent's calls, and fills history/sums.h: it gives
 * each saved version its checksum and shares it, and notes and keeps what the agent left. */
#pragma once

#include "base/mem.h"

/* Brings the sums up to the journal's end. If the context is `at_rest`, ended or frozen, that
 * includes files which only the agent could read. What cannot be done, as on a full disk, is tried
 * again by the next call. */
void archive_catch_up(const char *store, bool at_rest);

/* Does so in a thread while the context lives. NULL if there can be none. */
struct follower *archive_follow(const char *store);
/* Catches up for the last time, and leaves the variable NULL. */
void archive_stop(struct follower **follower);

/* Until this descriptor is closed, nothing is archived. Negative if there is no such lock. */
int archive_lock(const char *store);
