/* Git as the user, in a git directory made for the one call. It never sees the agent's repository,
 * and writes nothing there. Both fail with a message. */
#pragma once

#include "broker/run/user_command.h"

/* Whether git, started in `directory`, would work on the context's own repository. */
int private_git_check_place(const struct user_command *command, const char *directory);
/* Like user_command_run, and then hands the agent what has changed. */
int private_git_run(struct user_command *command);
