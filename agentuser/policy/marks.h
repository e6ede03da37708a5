/* The mark on files that a context wrote after it had read something sensitive. Its value is a
 * version and the hosts that a reader keeps: "1 none", or "1 LIST". Pure. */
#pragma once

#include "format/plan.h"
#include "policy/terms.h"

/* The list in a mark, which points into it; "none" for a value that is not known. */
NEVER_NULL const char *mark_hosts(const char *value);
/* The mark for the hosts that are in both lists, to be freed. It errs towards fewer. */
NEVER_NULL char *mark_of_both(const char *first, const char *second);
/* What a context keeps after it has read from a sensitive zone. */
NEVER_NULL const char *mark_hosts_after_sensitive(const struct terms *terms);

/* A keeper watches after a grant or a revoke just what it watched before. */

/* Has the plan say so, for the children that are made from it. */
void marks_keep_watching(const struct plan *before, struct plan *after);
/* A zone at or below `top` that `wanted` watches, and that `live` neither reads nor watches. */
const struct zone *marks_find_unwatched(const struct plan *live, const struct plan *wanted,
                                        const char *top);
