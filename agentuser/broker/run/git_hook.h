/* The user's pre-push hook may run what the agent wrote, so it runs as the agent. The private
 * repository's hook only tells the agent what git is about to push, and waits for its verdict. */
#pragma once

#include "base/buf.h"

/* Makes that hook in the private git directory, names it in `config`, and sends "hook". */
int git_hook_install(int connection, const char *git_dir, struct buf *config);
