/* The one syntax of plans, journals, ledgers, accounts and messages. A record is a line: a key and
 * fields, parted by single spaces. In a field, '%' and every byte outside '!'..'~' is written %XX;
 * an empty field is a lone '%'. A sealed record ends with a checksum field, so that damage shows.
 * Readers ignore fields past those they know, which lets a format grow. */
#pragma once

#include "base/buf.h"

enum { RECORD_FIELDS = 24 };

/* Appends a record. `types` has a letter per field: 's' a string (NULL is empty), 'b' a pointer
 * and a size_t, 'i' an int, 'u' an unsigned, 'l' an int64_t or uint64_t. */
void record_add(struct buf *out, const char *key, const char *types, ...);
/* Adds more fields to the last record in `out`. */
void record_extend(struct buf *out, const char *types, ...);
/* Adds the checksum to the last record in `out`. */
void record_seal(struct buf *out);

struct record {
    const char *key;
    size_t count;
    const char *field[RECORD_FIELDS]; /* each is followed by a NUL */
    size_t size[RECORD_FIELDS];
};

/* Decodes a line without its newline, in place; line[size] must be writable. 0 or -EBADMSG. */
int record_parse(char *line, size_t size, bool sealed, struct record *ret);
bool record_is(const struct record *record, const char *key);
/* Reads fields from number `first` on, with the letters of record_add and a pointer per value
 * ('b' takes two). Strings point into the line. -EBADMSG if one is missing or malformed. */
int record_get(const struct record *record, size_t first, const char *types, ...);

/* Goes through the records of a text in memory, which it decodes in place. */
struct record_reader {
    char *next, *end;
    bool sealed;
    size_t line; /* of the record last returned */
};
struct record_reader record_reader(struct buf *text, bool sealed);
/* 1 with a record; 0 at the end; -EBADMSG for a damaged or unfinished line, which is then passed.
 * Empty lines are skipped. */
int record_next(struct record_reader *reader, struct record *ret);
/* Reads the first record, `FORMAT VERSION`. Fails with a message unless it names `format` at a
 * version from 1 to `newest`; else returns the version. */
int record_header(struct record_reader *reader, const char *format, int newest);
