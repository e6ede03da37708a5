/* The user's pre-push hook may run what the agent wrote, so it runs as the agent. The private
 * repository's hook only tells the agent what git is about to push, and waits for its verdict. */
#pragma once

#include "broker/run/user_command.h"

/* Makes that hook in the private git directory, names it in `config`, and sends "hook". With
 * `checks_submodules` it must run, so --no-verify is taken out of the command and passed on. */
int git_hook_install(struct user_command *command, bool checks_submodules, const char *git_dir,
                     struct buf *config);
