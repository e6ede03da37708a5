/* The files that make git work for the agent. They are its global ones, so that a repository's own
 * settings still win. Both are to be freed. */
#pragma once

#include "survey/user_dirs.h"

#define GITSEED_CONFIG ".config/git/config"
#define GITSEED_IGNORE ".config/git/ignore"

/* From the user's global settings, it takes only who they are and how they name a first branch. */
char *gitseed_config(const struct strings *global);
/* The user's global ignores, and the masked files: a mask must never be committed. */
char *gitseed_ignore(const struct user_dirs *user, const struct strings *global,
                     const struct strings *masked);
