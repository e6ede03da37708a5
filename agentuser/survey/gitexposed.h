/* Tells of the credentials in a repository's own settings that no veil (guard/veil.h) will hide.
 * Whether a guarded config gets its veil, only the warden knows, and it tells of those. */
#pragma once

#include "survey/gitshow.h"
#include "survey/launch.h"

void gitexposed_tell(const struct gitshow *show, const struct strings *included,
                     struct launch *launch);
