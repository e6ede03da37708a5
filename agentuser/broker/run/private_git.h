/* Git as the user, in a git directory made for the one call. It never sees the agent's repository,
 * and writes nothing there. All fail with a message. */
#pragma once

#include "broker/run/user_command.h"

/* Whether git, started in `directory`, would work on the context's own repository. A nested
 * one is -EXDEV. */
int private_git_check_place(const struct user_command *command, const char *directory);
/* Whether the work tree is a repository whose config no agent can write. */
bool private_git_is_possible(const struct user_command *command);
/* Like user_command_run, and then hands the agent what git has changed. Also for `gh pr`. */
int private_git_run(struct user_command *command);
