/* The command line of a command that takes only switches, a context and paths. */
#pragma once

#include <stdbool.h>

enum {
    TAKES_DRY_RUN = 1,
    NEEDS_CONTEXT = 2,
    TAKES_CONTEXT = 4,
    TAKES_PATHS = 8,
    TAKES_YES = 16,
    TAKES_FORCE = 32,
    TAKES_ALL = 64,
};

struct flags {
    bool json, dry_run, yes, force, all;
    const char *context;
    char **paths; /* what follows "--", ending with NULL; or NULL */
};

/* False after saying what is wrong. */
bool flags_parse(char **argv, unsigned accepted, struct flags *ret);
