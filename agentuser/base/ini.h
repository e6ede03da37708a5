/* INI files as people save them, read through inih. A BOM, CRLF, UTF-16, indentation and the letter
 * case of sections and keys make no difference, and no line is cut or joined to another. A comment
 * starts with ';' or '#' at the start of a line or after a space. A value in quotes is taken
 * whole. */
#pragma once

#include "base/buf.h"

enum { INI_FILE_LIMIT = 1 << 20, INI_KEY_LIMIT = 128 };

struct ini_line {
    const char *section; /* its first word in lower case; "" before any */
    const char *label;   /* the rest of the section's name, as typed: [directory ~/Work] */
    const char *key;     /* in lower case, with '-' for '_'; NULL on the section's own line */
    const char *value;
    int number;
};

/* Calls `take` for each section and key. It returns 0, or fails with a message, which ini_read
 * passes on behind "NAME:LINE: ". */
int ini_read(const struct buf *text, const char *name,
             int (*take)(const struct ini_line *line, void *data), void *data);

/* Copies UTF-8, or UTF-16 with a BOM, as UTF-8. -EILSEQ, with no message, if it is not text. */
int ini_decode(const struct buf *text, struct buf *out);
/* Appends a character as UTF-8. */
void ini_add_character(struct buf *out, uint32_t code);
