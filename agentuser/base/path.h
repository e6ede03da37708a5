/* Paths as text, and opening them at any length without following a symlink. */
#pragma once

#include "base/mem.h"

/* Absolute, with no empty, "." or ".." part and no slash at the end (but for "/"). */
bool path_is_clean(const char *path);
/* What follows `top` in `path`, without the slash: "" if they are equal, NULL if `path` is not
 * at or below `top`. Both are clean. */
const char *path_below(const char *top, const char *path);
/* Whether any of `paths` lies strictly below `top`. */
bool paths_lie_below(const char *top, const struct strings *paths);
NEVER_NULL char *path_join(const char *directory, const char *name);
/* The directory that holds a clean path, to be freed. That of "/" is "/". */
NEVER_NULL char *path_parent(const char *path);
/* Its last part. */
NEVER_NULL const char *path_name(const char *path);
/* Orders paths so that a directory is directly followed by all that it holds. */
int path_compare(const char *a, const char *b);

/* Opens `path`, from `dirfd` if it is relative; "" is `dirfd` itself. No symlink is followed:
 * with O_PATH a final one is opened itself. O_CLOEXEC is added. A descriptor or -errno. */
int path_open(int dirfd, const char *path, int flags);
