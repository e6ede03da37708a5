/* Adds a line to one of the user's INI files. All fail with a message. */
#pragma once

#include "base/buf.h"

struct amendment {
    const char *section, *label; /* the label may be NULL */
    const char *key, *value;
};

/* Replaces the file, or what it links to, atomically. A new one starts with `preamble`. */
int amend_file(const char *file, const char *preamble, const struct amendment *line);
