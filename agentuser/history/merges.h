/* The files of a revert that others have written to as well, and whether the scope's lines can be
 * taken out of each. It changes nothing on the disk. */
#pragma once

#include "history/databases.h"

struct merge {
    struct replay replay;
    struct change *origin, *at; /* as in struct lineage */
    bool renamed;
    bool is_conflict; /* unless it is merged */
};

struct merges {
    struct merge *item;
    size_t count;
};

/* Looks for the selected files that someone else has renamed. For those it makes the review anew,
 * and selects `paths` in it: so call it first. Fails with a message. */
int merges_locate(struct review *review, const struct strings *paths);
/* Tries each, and sets the `merge` of its changes. */
void merges_find(struct review *review, const struct databases *databases, struct merges *ret);
/* Whether it is a conflict that would merge, and how many are. */
bool merge_is_offer(const struct merge *merge);
size_t merges_count_offers(const struct merges *merges);
/* Makes the revert merge those that can be, and leave whole those that overlap; or only the former,
 * and of them `only_conflicts`. */
void merges_accept(struct review *review, const struct merges *merges, bool only_conflicts);
/* Whether only some of its lines overlap, and the others could be picked. */
bool merge_has_rest(const struct merge *merge);
/* Makes the revert take out those others. */
void merges_accept_rest(struct review *review, const struct merges *merges);
void merges_free(struct merges *merges);
