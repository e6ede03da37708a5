/* Changes in words and in JSON, the same in every command. */
#pragma once

#include "history/review.h"

/* "created", "modified", "deleted" or "renamed". */
NEVER_NULL const char *change_word(enum change_kind kind);
/* Its path, or both for a rename, to be freed. A directory's ends with a slash. */
NEVER_NULL char *change_names(const struct change *change);
/* Whether it was and is a directory, or nothing. */
bool change_is_directory(const struct change *change);
/* The one of a rename's two ends that says best why it is left; else the change itself. */
NEVER_NULL const struct change *change_at_fault(const struct change *change);
/* The name of a conflict in JSON, or NULL for none. */
const char *problem_key(enum problem problem);
/* Why it is left, for people. */
NEVER_NULL const char *problem_text(const struct change *change);
/* Whether either end was changed by someone else, or lacks a saved version. */
bool change_is_outdated(const struct change *change);
bool change_is_unsaved(const struct change *change);
/* Whether what a revert puts there is a version of the user's from between two changes. */
bool change_has_user_version(const struct change *change);

/* Writes the fields that describe it into an open JSON object. */
void change_json(const struct change *change);
/* The same for why it is left. */
void problem_json(const struct change *change);
/* The same for the context and the gaps in its journal. */
void history_json(const struct history *history);
/* Says on stderr why changes may be missing, if so: damaged lines, or a session that was not seen.
 */
void say_missing(const struct history *history);
/* What follows "has no" if there is nothing to list: it claims no more than is known. */
NEVER_NULL const char *changes_noun(const struct context *context);

/* "s" unless the count is one. */
NEVER_NULL const char *plural(size_t count);
