/* The context that files, revert, redo and keep work on, made ready for them. */
#pragma once

#include "history/keep_waiting.h"
#include "history/review.h"

/* Which of its changes the user means, and how to judge them. */
struct selection {
    const char *checkpoint; /* or NULL */
    const char *turns;      /* N or N..M, or NULL */
    char **paths;           /* as typed, ending with NULL; or NULL for all */
    bool force, keep_times;
};

struct subject {
    struct context context;
    int lock, keeper;
    bool frozen;
    bool restores; /* so the saved versions are to be verified */
    struct history history;
    struct review review;
    struct waiting waiting; /* selected like the review */
    struct strings paths;   /* those that were named, absolute */
};
#define SUBJECT_INIT                                                                               \
    {                                                                                              \
        .lock = -1, .keeper = -1                                                                   \
    }

/* All fail with a message. */

/* Finds the context as context_find does, and brings its journal up to date. To `change` it, also
 * locks its store, and freezes it if it is live or ends it if it is orphaned. */
int subject_open(const char *name, bool change, struct subject *subject);
/* Reviews its changes, since the checkpoint or in the turns that are named, and selects the paths
 * that were named. Says which journal lines are damaged. */
int subject_review(struct subject *subject, const struct selection *selection, struct scope scope);
/* Lets a frozen context go on, with what is its own now. */
int subject_thaw(struct subject *subject);
void subject_close(struct subject *subject);
#define AUTO_SUBJECT CLEANUP(subject_close)
