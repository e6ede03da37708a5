/* The values of a profile's `carry`, `add` and `add-file`. Pure. */
#pragma once

#include "base/mem.h"

enum carry_list {
    CARRY_ONLY,
    CARRY_DROP,
    CARRY_DOUBT,
    CARRY_PUBLIC,
    CARRY_NAMED,
    CARRY_OWN,
    CARRY_FOLLOW,
    CARRY_SKIP,
    CARRY_PARSE,
    CARRY_INLINE,
    CARRY_LISTS
};

/* SOURCE [OPTION...], where the source may be ${VARIABLE:-USUAL}TAIL. */
struct carry_line {
    char *variable;     /* or NULL */
    char *usual, *tail; /* the first is "~", or starts with "~/" or "/" */
    char *target;       /* from the top of the agent's home */
    struct strings
        names;    /* if the source ends in several; the three above then name their folder */
    char *format; /* or NULL */
    struct strings list[CARRY_LISTS];
    bool imports, off;
};

/* These fail with a message. */
int carry_line_parse(const char *value, struct carry_line *ret);
/* Splits FILE: TEXT. The file is to be freed, and the text points into `value`. */
int carry_line_split(const char *value, char **ret_file, const char **ret_text);
void carry_line_free(struct carry_line *line);
#define AUTO_CARRY_LINE CLEANUP(carry_line_free)
