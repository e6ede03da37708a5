/* Changes to guarded files, in words and in JSON: those that wait for `keep`, and those that have
 * reached the user's file although they may run. */
#pragma once

#include "guard/waiting.h"
#include "history/review.h"

/* Adds the paths at or below which the agent may have changed a guarded file of the user's. */
void exposed_paths(const struct context *context, struct strings *out);
/* Whether the user is to be warned of it. `exposed` are those paths. */
bool change_is_exposed(const struct context *context, const struct strings *exposed,
                       const struct change *change);
/* Whether it is git's bookkeeping: below a .git, and nothing that later runs. */
bool change_is_gits_own(const struct context *context, const struct strings *exposed,
                        const struct change *change);

enum change_kind waiting_kind(const struct waiting_file *file);
/* Whether the change is only what a live context does to hold a file that waits. */
bool waiting_explains(const struct waiting *list, const struct change *change);
/* Writes the fields that describe it into an open JSON object. */
void waiting_file_json(const struct waiting_file *file);
/* Each of these is for the selected ones. */
void waiting_say(const struct context *context, const struct waiting *list);
/* A line for each on stdout, after `word`, or with NULL after its kind and perhaps a column for
 * the tag. */
void waiting_print(const struct waiting *list, const char *word, bool with_tags);
/* An array in an open JSON object. */
void waiting_json(const struct waiting *list);
