/* What an agent did to a repository, as commits, branches, tags and stashes. */
#pragma once

#include "repository/repository.h"

/* Whether a change is to a file that holds refs. If not, there is no story, and git need not run.
 */
bool story_is_due(const struct repository *repository);
/* Has git read the private mirror, and adds a line for each ref, with up to `commits` of its
 * commits below it. Adds none if git cannot tell. */
void story_tell(struct repository *repository, size_t commits, struct strings *out);
/* Adds an indented line for each commit of `tip` that is not one of `base`, up to `limit`. The
 * mirror is open. */
void story_list_commits(struct repository *repository, const char *tip, const char *base,
                        size_t limit, struct strings *out);
