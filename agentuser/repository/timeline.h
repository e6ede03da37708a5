/* What the agent did to a repository's state. The journal has files; this cuts it into spans in
 * which nobody else touched them, has git read the state before and after each, and folds the
 * differences. So the user's own commit or gc in between is never taken for the agent's. */
#pragma once

#include "repository/repository.h"

/* Fills `now` and `work`, or sets `unseen`. The mirror is open. Fails with a message. */
int timeline_fold(struct repository *repository);
