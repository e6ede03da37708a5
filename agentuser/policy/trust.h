/* What the broker may rely on when it acts as the user: only what no agent can have written. */
#pragma once

#include "base/plan.h"
#include "policy/disk.h"

struct trust {
    struct plan *plans; /* copies of the zones of a context and its ancestors */
    size_t count;
};
void trust_add(struct trust *trust, const struct plan *plan);
void trust_free(struct trust *trust);
#define AUTO_TRUST CLEANUP(trust_free)

/* Whether no agent can change, replace or create it, a symlink on the way, or anything below. */
bool trust_holds(const struct trust *trust, const struct found *found);
bool trust_holds_path(const struct trust *trust, const char *absolute);
/* The entries of a PATH that are absolute and hold, to be freed. */
NEVER_NULL char *trust_search_path(const struct trust *trust, const char *path);
/* The first program of that name there that holds, to be freed; or NULL. */
char *trust_find_program(const struct trust *trust, const char *search_path, const char *name);
