/* Copies the refs and objects of a repository that the agent can write, and nothing that points
 * elsewhere: no symlink, alternate, hook or config. */
#pragma once

#include "broker/run/user_command.h"
#include "survey/git.h"

#define BORROWED "borrowed" /* where the objects go, so that new ones stand apart */

/* Fills the empty directory `to`. Fails with a message. */
int git_copy(const struct user_command *command, const struct git_dirs *repository, int to);
