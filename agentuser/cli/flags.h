/* The command line of a command that takes only --json, --dry-run and at most one word. */
#pragma once

#include <stdbool.h>

enum { TAKES_DRY_RUN = 1, NEEDS_CONTEXT = 2 };

struct flags {
    bool json, dry_run;
    const char *context;
};

/* False after saying what is wrong. */
bool flags_parse(char **argv, unsigned accepted, struct flags *ret);
