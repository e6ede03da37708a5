/* Programs that the user installed under the home, and what they need in order to run. */
#pragma once

#include "policy/zones.h"
#include "survey/user_dirs.h"

/* Adds ROLE_TOOL claims for the tool chains on PATH and for `command`, which may be NULL. Adds
 * NAME=VALUE to `variables` for PATH and for what they need under another HOME. No symlink that
 * lies where the claims so far let an agent create files is followed. */
void tools_find(const struct user_dirs *user, const char *command, struct claims *claims,
                struct strings *variables);
