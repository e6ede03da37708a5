/* Works out what a file would hold if the scope had never changed it: what the scope found, with
 * everyone else's edits played onto that. It changes nothing. */
#pragma once

#include "history/lineage.h"
#include "history/saved_versions.h"
#include "history/text_merge.h"

enum verdict {
    VERDICT_NONE, /* it is not a matter of lines, as when someone has deleted the file */
    VERDICT_CLEAN,
    VERDICT_OVERLAP,
    VERDICT_BINARY,
    VERDICT_LARGE,
    VERDICT_UNSAVED, /* a version that it takes is not at hand */
    VERDICTS
};

struct replay {
    enum verdict verdict;
    const struct version *result;
    /* For an overlap: the file without those of the scope's lines that are clear of it, or NULL. */
    const struct version *around;
    bool has_rest;            /* there are such lines */
    bool is_spent;            /* the file is like that already */
    struct overlaps overlaps; /* ours is the text without the scope, and base the scope's */
};

/* `now` follows the lineage's last state, or is that; it is at the path of `lineage->at`. */
struct replay replay_make(struct history *history, const struct saved_versions *versions,
                          const struct lineage *lineage, struct lineage_state now);
/* A version that has these bytes, and the owner, mode and xattrs of `like`. */
NEVER_NULL const struct version *version_compose(struct history *history, const struct node *like,
                                                 const struct buf *bytes);
