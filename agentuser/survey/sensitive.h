/* Finds the files that need more care than the zone around them: secrets, and guarded files. */
#pragma once

#include "policy/profile.h"
#include "policy/zones.h"
#include "survey/user_dirs.h"

/* Adds claims for the profile's secrets and guards, and for the files that it was read from. A
 * relative one is looked for at the top of the work tree and of each named zone in `claims`. */
void sensitive_find(const struct user_dirs *user, const struct profile *profile,
                    struct claims *claims, struct strings *notices);
