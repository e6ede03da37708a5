/* The guarded directories that were there at the start, such as .git/hooks. The agent gets a copy
 * of each whole, in which every call works and none concerns the user's. */
#pragma once

#include "warden/access/state.h"

/* Copies those that have no copy yet, and mounts each that the agent does not see. One that is too
 * large, or holds another zone, stays read-only. `fill` puts the files in. */
void trees_show(struct warden *warden, void (*fill)(void));
/* Adds each file that is new on either side to warden/guard/held.h. */
void trees_look(void);
/* The name that a path has among the copies, to be freed; NULL if it is in none of these. */
char *trees_copy_of(const char *path);

bool trees_has(const char *path);
/* A mount cannot go. So these two only answer as if it did, and came again. The agent's -errno. */
int tree_remove(const char *path);
int tree_make(const char *path);
