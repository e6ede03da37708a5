/* The command line of a command that takes only options, a context and paths. */
#pragma once

#include "client/subject.h"

enum {
    TAKES_DRY_RUN = 1,
    NEEDS_CONTEXT = 2,
    TAKES_CONTEXT = 4,
    TAKES_PATHS = 8,
    TAKES_YES = 16,
    TAKES_FORCE = 32, /* and --work-tree, --keep-times */
    TAKES_ALL = 64,
    TAKES_TO = 128,        /* and --turn, --merge, --patch */
    TAKES_SINCE = 256,     /* and --turn */
    TAKES_FORM = 512,      /* --stat, --binary, --tool */
    TAKES_SIEVE = 1 << 24, /* --no-ignored, --exclude */
    TAKES_NAME = 1024,     /* --name, --list */
    TAKES_AGE = 2048,
    TAKES_RIGHTS = 4096, /* --read, --write */
    TAKES_FOLLOW = 8192,
    TAKES_ANSWER = 16384, /* --list, --wait, --answer, --number, --exec */
    TAKES_FILE = 1 << 20, /* one, before or after "--" */
};

enum { MOST_EXCLUDES = 256 };
enum { MOST_RIGHTS = 256 };

struct right {
    bool write;
    const char *path;
};

struct flags {
    bool json, dry_run, yes, all, stat, binary, list, follow, wait, work_tree, merge, patch;
    const char *context, *name, *older_than, *answer, *number, *exec;
    const char *file;
    struct selection selection; /* its paths are what follows "--" */
    bool no_ignored;
    const char *tool, *excludes[MOST_EXCLUDES];
    unsigned exclude_count;
    struct right rights[MOST_RIGHTS];
    unsigned right_count;
};

/* Whether the word after an option shows that its value was left out, as by an empty variable in
 * "--net $HOSTS -- make". A value that does start with two dashes follows an "=". */
bool flags_is_no_value(const char *word);
/* False after saying what is wrong. */
bool flags_parse(char **argv, unsigned accepted, struct flags *ret);
