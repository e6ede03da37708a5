/* What root's audit trail says of a moment in the past. */
#pragma once

#include "base/mem.h"

/* Whether a context of this user's was live at a file's time, in nanoseconds since 1970. In doubt,
 * one was. */
bool any_context_live_at(int64_t time);
