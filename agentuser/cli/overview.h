/* What files and diff share: which changes they leave out, and the list for a person to read. */
#pragma once

#include "cli/flags.h"
#include "report/outline.h"

struct overview {
    struct subject *subject;
    char *project; /* the context's work tree, or else where it started */
    bool folds;    /* a person reads it */
    struct outline outline;
};

/* For a subject that is reviewed. Deselects what --exclude and --no-ignored leave out. */
struct overview overview_make(struct subject *subject, const struct flags *flags);
void overview_free(struct overview *overview);
#define AUTO_OVERVIEW CLEANUP(overview_free)

/* Whether a list has a line for it, or would if nothing were folded. */
bool overview_lists(const struct overview *overview, const struct change *change);
bool overview_is_folded(const struct overview *overview, const struct change *change);
/* Prints the changes that are not folded, with line counts if it folds. Returns how many. */
size_t overview_print_sources(const struct overview *overview, bool with_tags);
/* Prints git's part, and a line for each ignored directory. Returns how many changes that is. */
size_t overview_print_folded(const struct overview *overview);
/* If the user named no context, and the latest changed nothing, names one that did. */
void overview_say_earlier(const struct overview *overview, const struct flags *flags,
                          const char *command);
