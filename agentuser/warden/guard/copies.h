/* The agent's own copies of guarded files and directories. They lie in STORE/held while the context
 * runs, and root mounts each over the user's, in the agent's tree alone. A name is relative to that
 * directory. All return -errno. */
#pragma once

#include "warden/access/state.h"

void copies_start(struct warden *warden);
/* That directory, which is made at the first call. */
int copies_fd(void);
/* One that was never used, to be freed. */
NEVER_NULL char *copies_new_name(void);
void copies_remove(void);

/* Whether the agent can have a copy in place of that path. */
bool copies_can_cover(const char *path);
/* Whether one was mounted, so that more can be. */
bool copies_have_worked(void);
/* Mounts it `at` the file that has, or is about to get, the name `path`. Sets a message. */
int copy_show(const char *name, const char *at, const char *path);
bool copy_is_shown(const char *name, const char *path);
/* Whether a descriptor is of that copy. */
bool copy_is(const char *name, int fd);
