/* The kinds of database that are known, and how their files are named. No system calls. */
#pragma once

#include "base/mem.h"

/* The paths of one database all begin with a stem: its main file's path, or else its directory's
 * and a slash. The patterns are for what follows the stem, as fnmatch's FNM_EXTMATCH reads them. */
struct format {
    const char *name;
    const char *marker;      /* the name that makes a directory one; NULL if it has a main file */
    const char *suffixes[4]; /* of the files beside a main file */
    const char *members;     /* with a marker */
    const char *scratch;     /* the members that hold no data */
    const char *magic;       /* if given, in the marker or the main file */
    size_t magic_offset;
    bool varies; /* it makes and removes files that hold data as it works */
};

extern const struct format formats[];
extern const size_t format_count;

/* If that file name speaks of such a database, how much of it belongs to the stem. Else -1. */
int format_stem(const struct format *format, const char *name);
bool format_has(const struct format *format, const char *rest);
bool format_is_scratch(const struct format *format, const char *rest);
