/* Finds the secrets that a profile names by their path. */
#pragma once

#include "policy/profile.h"
#include "policy/zones.h"
#include "survey/user_dirs.h"

/* Adds claims for them. A relative one is looked for at each of claims_tops(). */
void secrets_find(const struct user_dirs *user, const struct profile *profile,
                  struct claims *claims);
