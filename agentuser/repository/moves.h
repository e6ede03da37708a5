/* Decides what a lasting repository's state is to be: each thing goes back only if it still is
 * where the agent left it, and no commit of anyone else's is left without a ref. */
#pragma once

#include "repository/repository.h"

/* Fills `goal`, sets `held` for the checkouts that must stay, and says all that. */
void moves_decide(struct repository *repository);
/* Whether a checkout's HEAD, commit and staged changes are as the agent left them; for the common
 * directory of a repository that it made, all the refs too. */
bool moves_are_as_left(const struct repository *repository, size_t checkout);
