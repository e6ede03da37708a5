/* What an agent did to repositories, and what a revert does to them, in words and in JSON. */
#pragma once

#include "report/outline.h"
#include "repository/repositories.h"

/* How many are conflicts, or else how many are not. */
size_t git_lines_count(const struct repositories *all, bool conflicts);
/* Prints those that are no conflicts, up to `limit`, each with up to `commits` of its commits.
 * Returns how many more there are. */
size_t git_lines_preview(const struct repositories *all, size_t limit, size_t commits);
void git_lines_say_conflicts(const struct repositories *all, const char *verb);
/* Adds the array `git` to an open object. */
void git_lines_json(const struct repositories *all);

/* Adds what the agent did to the repositories that have a selected change: see repository/story.h.
 * Returns whether that has commits which report/unsigned.h is about. */
bool git_lines_tell(const struct outline *outline, size_t commits, struct strings *out);
