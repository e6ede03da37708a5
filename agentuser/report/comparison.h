/* From one reviewed change to its patches, and to notes on what no patch can say. */
#pragma once

#include "guard/waiting.h"
#include "history/review.h"
#include "report/patch.h"

struct comparison {
    char *old_name, *new_name; /* relative to the project, with ".." for what is outside */
    struct patch patches[2];   /* a change of type is a deletion and a creation */
    struct side old, new;
    struct strings notes;
    bool incomplete; /* some content could not be read */
};

/* Fills a zeroed comparison. Fails with a message. */
int comparison_make(struct review *review, const struct change *change, const char *project,
                    enum binary_form form, struct comparison *ret);
/* Replaces what a comparison holds with the names, and a note of why that is all. */
void comparison_withhold(const struct change *change, const char *project, const char *why,
                         struct comparison *ret);
/* The same for a change to a guarded file that waits. */
int comparison_of_waiting(const struct waiting_file *file, const char *project,
                          enum binary_form form, struct comparison *ret);
void comparison_free(struct comparison *comparison);
#define AUTO_COMPARISON CLEANUP(comparison_free)
