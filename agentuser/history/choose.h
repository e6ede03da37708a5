/* Decides which changes a command takes in, and which of those a revert must leave. */
#pragma once

#include "history/review.h"

/* Whether the history has anything at or below a clean path. */
bool choose_knows(const struct review *review, const char *path);
/* Selects what is at or below `paths` (all, if there are none), with both ends of each rename. */
void choose_paths(struct review *review, const struct strings *paths);
/* Selects one change, with both ends of its renames. */
void choose_one(struct change *change);
/* Takes one out of the selection, with the directories that could not go while it stays. */
void choose_not(struct change *change);
/* Adds the directories that the selection needs, and gives a problem to each change in it that
 * cannot be taken back. Call it again after leaving more. */
void choose_revertible(struct review *review);
/* Gives the change a problem, and leaves the other ends of its renames too. */
void choose_leave(struct change *change, enum problem problem);
/* Whether a damaged line may have said that what a revert would take away is the user's. */
bool change_is_doubtful(const struct review *review, const struct change *change);
/* Whether a revert is to take it back. */
bool change_is_due(const struct change *change);
