/* A repository that outlives the revert. Its objects are only ever added, and its state goes back
 * by what it means, not file by file. */
#pragma once

#include "repository/repository.h"

/* Leaves or spares what is not to go back as a file, and says what will happen. */
void lasting_decide(struct repository *repository);
/* Whether the journal has yet to learn that a change is left to git. */
bool lasting_is_newly_aside(const struct repository *repository, const struct part *part);
