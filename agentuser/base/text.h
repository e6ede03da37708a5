/* Values as people type and read them. */
#pragma once

#include "base/buf.h"

/* A copy that is safe for a terminal or a log line. Control characters, invalid UTF-8 and
 * characters that reorder text become \xNN (or \n, \t), and a backslash is doubled. */
NEVER_NULL char *text_escape(const char *text);
/* The length of the valid UTF-8 character at `text`, or 0. */
size_t text_character(const char *text, size_t size, uint32_t *ret_code);

/* Each fails with a message that shows the accepted forms. Letter case does not matter. */
int parse_bool(const char *text, bool *ret);            /* yes, no, true, false, on, off, 1, 0 */
int parse_count(const char *text, int64_t *ret);        /* 0 or more */
int parse_duration(const char *text, int64_t *seconds); /* 45s, 90m, 1h30m, 7d, 2w; above zero */
int parse_size(const char *text, int64_t *bytes);       /* 4096, 512K, 10M, 2G, 1T; MB, MiB too */

#define NANOSECONDS INT64_C(1000000000)
/* By how much the kernel's clock for files can be behind time_now. */
#define FILE_CLOCK_LAG (NANOSECONDS / 100)
/* Nanoseconds since 1970, and on a clock that never steps. */
int64_t time_now(void);
int64_t time_steady(void);
/* The least that a file which is made from now on can have. It moves every few milliseconds. */
int64_t time_of_files(void);

/* Adds the words of a list with commas or blanks between them, no-break spaces included. */
void split_words(const char *list, struct strings *out);
