/* The states that one file went through since the scope first changed it, under whichever names,
 * and whose work each was. No system calls. */
#pragma once

#include "history/fold.h"

struct lineage_state {
    const struct version *version;
    bool ours;    /* the scope made it, or a revert of no more than the scope */
    bool written; /* and it was no revert */
};

struct lineage {
    struct lineage_state *states; /* none, or what the scope found and one more at least */
    size_t count;
    struct track *origin, *at; /* its first name and its last */
    bool renamed;              /* the scope did that, and nobody else */
    bool reverted;             /* a revert or a redo has been at it */
    bool removed;              /* in the end, by a revert of the changes that made it */
    bool is_part;              /* of another name's: known once all have been traced */
    int64_t merged;            /* the offset of the last merge; or 0 */
};

/* Up to the offset `until`; with 0, to the journal's end. */
struct lineage lineage_trace(const struct history *history, struct track *track, int64_t until);
void lineage_free(struct lineage *lineage);
#define AUTO_LINEAGE CLEANUP(lineage_free)
