/* A revert's own writes in a git directory. Each is journaled as any step of a revert is, so a redo
 * takes it back. All fail with a message. */
#pragma once

#include "history/restore.h"
#include "repository/repository.h"

/* Puts the `edited` files in place from the mirror, each under git's own lock. */
int install_edited(struct repository *repository, struct restorer *restorer);
/* Takes out of a git directory that goes whole what git itself has added there since. */
int install_sweep(struct repository *repository, const struct checkout *checkout,
                  struct restorer *restorer);
/* Whether it holds nothing else that is new. */
bool install_can_sweep(struct repository *repository, const struct checkout *checkout);
/* Makes the missing directories of a path, with the mode of the git directory. */
void install_directories(const struct repository *repository, struct restorer *restorer,
                         const char *path);
