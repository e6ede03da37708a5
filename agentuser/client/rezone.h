/* Changes the zones of a live context, for grant, revoke and the broker. All fail with a message.
 */
#pragma once

#include "client/subject.h"

struct rezoning {
    struct subject subject;
    struct plan plan;       /* as it is to be */
    struct plan delta;      /* the zones that change */
    struct strings notices; /* for the user, once it is applied */
};
void rezone_free(struct rezoning *it);

/* Adds a right at a resolved path to both plans. */
int rezone_give(struct rezoning *it, const char *path, bool write);
/* Has the keeper of the frozen subject apply the delta, and saves the plan. */
int rezone_apply(struct rezoning *it, bool giving);

/* One whole grant. `path` is resolved already, and is refused if it now leads elsewhere. Adds
 * what the user is to be told. */
int grant_path(const char *uuid, const char *path, bool write, struct strings *notices);
