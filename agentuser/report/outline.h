/* Sorts a review's changes into what a person wants to read, and what is only counted. */
#pragma once

#include "history/review.h"

enum sort { SORT_SOURCE, SORT_GIT, SORT_IGNORED };

struct outline {
    struct review *review;
    struct outline_item *items; /* one for each change */
};

/* What is ignored or git's own is source all the same if one of `named`, which may be NULL, is at
 * or in that directory and holds it. `may_read` is as in report/ignored.h. */
struct outline outline_make(struct review *review, const struct strings *named,
                            bool (*may_read)(const char *path));
void outline_free(struct outline *outline);
#define AUTO_OUTLINE CLEANUP(outline_free)
enum sort outline_sort(const struct outline *outline, const struct change *change);

/* Changes that get one line for each ignored path. Zeroed, it is empty. */
struct folds {
    struct fold *item;
    size_t count;
    size_t in_git[CHANGE_KINDS];
};
/* Counts one that is no source. Add them in the review's order. */
void folds_add(struct folds *folds, const struct outline *outline, const struct change *change);
/* Adds lines such as "node_modules/ (500 created)". `words` has one for each kind, or is NULL. */
void folds_describe(const struct folds *folds, const char *const *words, struct strings *out);
/* The counts of git's own files, to be freed; or NULL if there are none. */
char *folds_describe_git(const struct folds *folds);
void folds_free(struct folds *folds);
#define AUTO_FOLDS CLEANUP(folds_free)
