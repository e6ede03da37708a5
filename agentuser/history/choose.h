/* Decides which changes a command takes in, and which of those a revert must leave. */
#pragma once

#include "history/survey.h"

/* Selects what is at or below `paths` (all, if there are none), with both ends of each rename.
 * Fails with a message if the history has nothing there. */
int choose_paths(struct survey *survey, const struct strings *paths);
/* Adds the directories that the selection needs, and gives a problem to each change in it that
 * cannot be taken back. */
void choose_revertible(struct survey *survey);
/* Whether a revert is to take it back. */
bool change_is_due(const struct change *change);
