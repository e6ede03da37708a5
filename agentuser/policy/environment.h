/* The agent's environment. Pure. */
#pragma once

#include "policy/profile.h"

/* The value in a list of NAME=VALUE, or NULL. */
const char *environment_get(const struct strings *list, const char *name);
/* Such as HOME and USER, which no pattern passes on. */
bool environment_describes_account(const char *name);
/* Puts NAME=VALUE into `out`, in place of an earlier value. */
void environment_put(struct strings *out, const char *entry);
/* Applies a profile's `variables` to the user's environment, in order. A pattern passes on nothing
 * that describes the account, and nothing that `out` has already. */
void environment_select(const struct strings *variables, char *const *users, struct strings *out);
/* Removes the variables that name a proxy, which may hold its password. */
void environment_drop_proxies(struct strings *list);
