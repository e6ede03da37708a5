/* How many lines a change adds and removes, within a budget. */
#pragma once

#include "history/review.h"

/* What is left of it. */
struct count_budget {
    size_t files;
    int64_t bytes, largest;
    int64_t time; /* nanoseconds */
};
/* The end of a run waits for the first, and only a command of the user's for the second. */
#define SUMMARY_BUDGET ((struct count_budget){500, 8 << 20, 1 << 20, 50 * 1000 * 1000})
#define LISTING_BUDGET ((struct count_budget){20000, 256 << 20, 16 << 20, 2000 * 1000 * 1000})

struct line_count {
    size_t added, removed;
    bool is_binary;
    bool is_partial; /* some file was not counted */
};

/* Only regular files have lines. */
struct line_count line_count_of(struct review *review, const struct change *change,
                                struct count_budget *budget);
void line_count_add(struct line_count *sum, struct line_count more);
/* "+3 -1", "binary", or "" if there is nothing to say; within `before` and `after` unless it is
 * empty. To be freed. */
NEVER_NULL char *line_count_text(struct line_count count, const char *before, const char *after);
