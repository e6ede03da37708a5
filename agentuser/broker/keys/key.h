/* Gets a credential's key from the user's environment, a file or a command. */
#pragma once

#include "survey/keys.h"

/* The key is the first line, to be freed. Fails with a message that holds none of it; with -ENOKEY
 * if the source is sound but has no key to give. */
int key_fetch(const struct user_dirs *user, const struct plan *plan,
              const struct credential *credential, char **ret);
