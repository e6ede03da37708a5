/* Git's config files, line by line, to tell a change that runs nothing from any other. A line whose
 * syntax is not plain counts as one that may run something. No system calls. */
#pragma once

#include "guard/snapshot.h"

/* Whether a file has the name of one. */
bool config_is_named(const char *path);

/* Whether the two differ only in settings of the allow list. `path` is the file's. */
bool config_change_is_harmless(const char *path, const struct snapshot *old,
                               const struct snapshot *new);

/* Makes the change from `old` to `new` in `onto` too, setting by setting; with `only_harmless`,
 * that part of it. Returns false if it cannot. */
bool config_merge(const char *path, const struct snapshot *old, const struct snapshot *new,
                  bool only_harmless, struct snapshot *onto);

/* Adds each plain setting as its key, a newline, and its value without quotes and comment. */
void config_list(const struct buf *text, struct strings *out);
