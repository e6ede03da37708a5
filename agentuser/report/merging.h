/* What a revert says of the files that it merges, would merge, or cannot. */
#pragma once

#include "history/merges.h"

/* For the preview of a change that is due: its word and its note, or NULL for the usual ones. */
const char *merging_word(const struct change *change);
const char *merging_note(const struct change *change);
/* Says that a conflict is left, why, and what a merge would do. With `asked`, one was asked for. */
void merging_say_conflict(const struct change *change, const char *verb, bool asked);
/* The fields `merge` and `overlaps`. */
void merging_json(const struct change *change);
/* Prints each line of a text behind a mark. All but tabs is escaped. */
void print_marked(FILE *to, const char *mark, const char *text, size_t size);
/* For a file of which only the lines beside an overlap are offered. */
void merging_say_staying(const struct change *change);
