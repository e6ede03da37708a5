/* The config of a private git directory: those of the user's settings that say how to reach a
 * remote, from files that no agent can write. */
#pragma once

#include "broker/errand.h"
#include "policy/git.h"

/* Appends the file's text. Fails with a message, also if the errand names a remote that the user
 * did not. */
int git_settings_write(const struct errand *errand, const struct place *place,
                       const struct git_dirs *repository, struct buf *out);
