/* How a grant or a revocation changes the zones of a live context. Pure. Each function updates
 * `plan`, and sets in `delta` the zones that the keeper must be told of. */
#pragma once

#include "format/plan.h"

/* Whether the plan gives that right at `path` already. */
bool regrant_is_given(const struct plan *plan, const char *path, bool write);
/* `fresh` is what a start with that option added would plan: its secrets and guards are taken. */
void regrant_give(struct plan *plan, const struct plan *fresh, const char *path, bool write,
                  struct plan *delta);
/* Takes away writing, or else reading and writing, at and below `path`. */
void regrant_take(struct plan *plan, const char *path, bool write, struct plan *delta);
