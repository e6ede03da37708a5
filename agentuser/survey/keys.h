/* Where credentials' keys lie on this machine, and how they are kept from the agent. */
#pragma once

#include "policy/credentials.h"
#include "policy/zones.h"
#include "survey/user_dirs.h"

/* These two go by every line, in force or not: a denied key is still a key. */

/* Claims each key's file as a secret. */
void keys_claim(const struct user_dirs *user, const struct terms *terms, struct claims *claims);
/* Takes out of `environment` each credential's variable, its source, and copies of either. */
void keys_withhold(const struct terms *terms, struct strings *environment);

/* False if all credentials are optional and plainly have no key. Runs no command. */
bool keys_are_wanted(const struct user_dirs *user, const struct terms *terms);
/* Clears the way for the base URLs: drops other values, and exempts the loopback from a proxy. */
void keys_make_way(const struct user_dirs *user, const struct terms *terms,
                   struct strings *environment);

/* The file or program that gives the key; its error is set if there is none. */
struct found key_find(const struct user_dirs *user, const struct credential *credential);
/* Fails with a message if the agent could read the key's file, or choose the file, the program or
 * the certificate authority. */
int key_check_safe(const struct user_dirs *user, const struct plan *plan,
                   const struct credential *credential);
