/* What the broker may rely on when it acts as the user: only what no agent can have written. */
#pragma once

#include "format/plan.h"
#include "store/store.h"
#include "survey/disk.h"

struct trust {
    struct plan *plans; /* of all who could have written; with trust_add, only their zones */
    size_t count;
};
void trust_add(struct trust *trust, const struct plan *plan);
/* What an agent wrote stays when its right goes. So a revoke leaves the plan before it in the
 * context's store, as revoked.1, revoked.2 and so on. Both fail with a message. */
int trust_note_revoked(const char *store, const struct plan *before);
int trust_add_revoked(struct trust *trust, const char *store);
/* Adds its plan, and those. */
int trust_add_context(struct trust *trust, const struct context *context);
void trust_free(struct trust *trust);
#define AUTO_TRUST CLEANUP(trust_free)

/* Whether no agent can change, replace or create it, a symlink on the way, or anything below. */
bool trust_holds(const struct trust *trust, const struct found *found);
bool trust_holds_path(const struct trust *trust, const char *absolute);
/* The entries of a PATH that are absolute and hold, to be freed. */
NEVER_NULL char *trust_search_path(const struct trust *trust, const char *path);
/* The first program of that name there that holds, to be freed; or NULL. */
char *trust_find_program(const struct trust *trust, const char *search_path, const char *name);
