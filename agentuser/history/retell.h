/* A review goes by paths and inodes, as a revert must. These follow each file's lineage, to tell
 * the same work as its reader thinks of it. */
#pragma once

#include "history/review.h"

/* Where one end is selected of a rename that also replaced the file, as editors do, so is the
 * other. */
void retell_select(struct review *review);
/* Whether reverts have taken the scope's lines out of a file, whatever else it holds. */
bool retell_is_reverted(struct review *review, const struct change *change);

/* After either of these, the review is only for showing. */
/* Makes one change of the two ends of such a rename. */
void retell_renames(struct review *review);
/* Where the user edited a file between two of the agent's changes, makes it want the text with none
 * of the agent's lines, if they can be told apart. Else the earlier ones would not be shown. */
void retell_lines(struct review *review);
