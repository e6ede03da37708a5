/* Changes the user's own copy of a guarded file on the agent's behalf, and journals that as the
 * agent's work. Only what is harmless comes here. All fail with a message. */
#pragma once

#include "guard/snapshot.h"
#include "warden/look/locate.h"

struct original_change {
    const struct snapshot *to;
    const char *cover; /* a copy (warden/guard/copies.h) that the agent is to see all along */
    bool anew;         /* the name must get another inode */
    bool arrived;      /* it holds a file of the agent's, which the journal is never to know */
};

/* Makes the directories on the way. */
int original_put(struct warden *warden, const char *path, struct original_change change);
/* Removes an empty directory, although it is pinned in the agent's tree. */
int original_remove_directory(struct warden *warden, const char *path);
