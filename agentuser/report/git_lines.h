/* What a revert does to repositories, in words and in JSON. */
#pragma once

#include "repository/repositories.h"

/* How many are conflicts, or else how many are not. */
size_t git_lines_count(const struct repositories *all, bool conflicts);
/* Prints those that are no conflicts, up to `limit`. Returns how many more there are. */
size_t git_lines_preview(const struct repositories *all, size_t limit);
void git_lines_say_conflicts(const struct repositories *all, const char *verb);
/* Adds the array `git` to an open object. */
void git_lines_json(const struct repositories *all);
