/* Works out which files are to hold a lasting repository's goal. If the saved versions hold exactly
 * that, they go back as any file does. If not, git makes the change in the mirror, and the files
 * that then differ are marked as `edited`. Changes that git does not need back are spared. */
#pragma once

#include "repository/repository.h"

/* Fails with a message, and has then spared nothing. */
int stage_goal(struct repository *repository);
/* Whether all is there that a removed work tree would need if it were put back. */
bool stage_can_return(struct repository *repository, const struct checkout *checkout);
