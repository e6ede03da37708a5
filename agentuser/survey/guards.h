/* Finds the files that later run as the user, and so need more care than the zone around them. */
#pragma once

#include "policy/profile.h"
#include "policy/zones.h"
#include "survey/user_dirs.h"

/* Adds claims for the profile's guards, and for the files that it was read from. A relative one is
 * looked for at the top of the work tree and of each named zone in `claims`, and from there down to
 * the current directory. */
void guards_find(const struct user_dirs *user, const struct profile *profile, struct claims *claims,
                 struct strings *notices);
/* Adds the rules that hold at any depth (guard/match.h), for the warden. */
void guards_list_patterns(const struct profile *profile, struct strings *out);
