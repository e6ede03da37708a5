/* Commits that the user's git would have signed, and the agent's could not. */
#pragma once

#include "repository/repository.h"

/* Whether the latest run made such a one here. The repository's story has been told. */
bool unsigned_were_made(const struct repository *repository);
