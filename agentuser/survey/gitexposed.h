/* Tells of the credentials in a repository's own settings that no veil (guard/veil.h) will hide.
 * Whether a guarded config gets its veil, only the warden knows, and it tells of those. */
#pragma once

#include "survey/gitshow.h"
#include "survey/launch.h"

/* Lists them in the launch, for the repositories of the work tree and of each named zone. */
void gitexposed_find(const struct gitshow *show, struct launch *launch);
/* Adds a notice for each of those at or below `top`. */
void gitexposed_tell(const struct launch *launch, const char *top, struct strings *notices);
