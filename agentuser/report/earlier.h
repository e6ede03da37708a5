/* Points past a context that changed nothing. */
#pragma once

#include "history/review.h"

/* If a review of a whole context has no changes beyond git's own files, names the latest other
 * context of its directory that has, and the `command` to run on that. */
void earlier_say(const struct review *review, const char *command);
