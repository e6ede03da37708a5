/* The steps of a revert on one path. Each step's intent is in the journal before it acts, and its
 * result after, so that a later run can carry on from any point. */
#pragma once

#include "history/review.h"
#include "history/writer.h"

struct restorer {
    struct review *review;
    struct writer writer;
    struct cursor other; /* for the second name of a hard link */
    struct buf extra;
    int64_t next_blob;
};

struct step {
    struct change *change;
    const struct version *before;
    const struct version *goal; /* of a rewrite */
    int64_t blob;
    int error; /* of restore_secure */
    bool busy; /* the agent will go on writing to what is taken away */
};

/* Adds one of the revert's own entries. */
NEVER_NULL const struct version *restore_note(struct restorer *restorer, enum entry_kind kind,
                                              const struct change *change, const struct node *node,
                                              int64_t blob);
/* Notes that a merged file goes on under another name. */
void restore_note_moved(struct restorer *restorer, const struct change *from,
                        const struct change *to, bool by_revert);
/* Gives the change the problem that goes with -errno, if `result` is one. */
void restore_report(struct change *change, int result);
/* Looks again, since time has passed. If the change must be left now, it gets its problem. */
bool restore_recheck(struct restorer *restorer, struct change *change, struct node *ret);

/* An `intend` says whether the step is needed, and notes the intent. Flush before the act, which
 * returns -errno with no message. */

/* Between the two, for a step that displaces the only copy of a file of the user's: saves that now,
 * and returns 1, since the act must wait until it is on the disk. Else 0 or -errno. */
int restore_secure(struct restorer *restorer, const struct step *step);

/* Before a redo takes a hard link away: takes back what the revert wrote through it, which names
 * that the journal does not know of still show. */
bool intend_unshare(struct restorer *restorer, struct step *step);
int act_unshare(struct restorer *restorer, const struct step *step);
/* Takes away what is in the way: a regular file goes to the saved versions. */
bool intend_clear(struct restorer *restorer, struct step *step);
int act_clear(struct restorer *restorer, const struct step *step);
/* Gives a file its old bytes and attributes where it is. */
bool intend_rewrite(struct restorer *restorer, struct step *step);
int act_rewrite(struct restorer *restorer, const struct step *step);
/* Puts back what is missing. A directory stays open to its owner until restore_dress. */
bool intend_create(struct restorer *restorer, struct step *step);
int act_create(struct restorer *restorer, const struct step *step);

/* Gives what is at the path the attributes of `want`, and notes the result. */
int restore_dress(struct restorer *restorer, struct change *change, const struct version *want);
