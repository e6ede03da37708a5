/* What a child context gets: its parent's plan and terms, narrowed by its options. Pure. */
#pragma once

#include "policy/profile.h"

/* hide < read, private < protect < ask < write; read and private are apart. */
bool zone_kind_within(enum zone_kind inner, enum zone_kind outer);

struct wishes {
    /* Zones with clean paths, ttl and hosts; any other setting is refused. */
    struct profile options;
    bool no_files; /* start from the system and the user's tools alone */
};

/* Whether an option for a child may set that key of a profile. */
bool subset_takes(const char *section, const char *key);
/* Each fills a zeroed result, and fails with a message that names what was too much. The message
 * is the same for all paths that the parent cannot see. `time_left` is the parent's, in seconds.
 * The plan's context, store and program are left to the caller. */
int subset_terms(const struct terms *parent, const struct wishes *wishes, struct terms *ret);
int subset_plan(const struct plan *parent, int64_t time_left, const struct wishes *wishes,
                struct plan *ret);
/* A path where the child's zones give more than the parent's, or NULL. One of them owns it. */
const char *subset_excess(const struct plan *child, const struct plan *parent);
