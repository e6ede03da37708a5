/* The user's push settings that a private git directory cannot obey, since it has no key to sign
 * with and no submodules. */
#pragma once

#include "broker/run/user_command.h"

/* Takes "key=value" for all of the user's settings. Fails with a message if the push must not be
 * made. Else 1 if the agent must first check that the submodules' commits are pushed, or 0. */
int git_push_vet(const struct user_command *command, const struct strings *settings);
