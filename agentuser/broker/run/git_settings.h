/* The config of a private git directory: those of the user's settings that say how to reach a
 * remote, from files that no agent can write. */
#pragma once

#include "broker/run/user_command.h"
#include "survey/git.h"

/* Appends the file's text. Fails with a message, also if the command names a remote that the user
 * did not. For a push, returns what git_push_vet does. */
int git_settings_write(const struct user_command *command, const struct user_dirs *user,
                       const struct git_dirs *repository, struct buf *out);
