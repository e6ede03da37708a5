/* Reads a command line word by word with getopt_long, but takes an option only as it is spelled in
 * full: no abbreviation, and no two letters in one word. */
#pragma once

#include <getopt.h>

struct option_reader {
    char **next;                  /* the words that are left, ending with NULL */
    const struct option *options; /* each has a code of its own: a letter, or OPTION_OWN and up */
    const char *letters; /* the codes that are also short options, with no value; or NULL */
    /* Of what was last read: */
    char *word;
    const char *name, *value; /* NULL where there is none, or the value is missing */
};

enum { OPTION_END = 0, OPTION_OPERAND, OPTION_DASHES, OPTION_UNKNOWN, OPTION_OWN = 256 };

/* The next option's code, or one of the above. It reads on after "--". */
int option_next(struct option_reader *reader);
