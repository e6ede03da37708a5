/* Compares two texts line by line, in this process. Bytes count as they are: a line includes its
 * "\n" or "\r\n", and a last line without one differs from the same line with one. */
#pragma once

#include "base/mem.h"

struct text_line {
    const char *bytes; /* in the text that was split, which must outlive it */
    size_t size;
};

struct lines {
    struct text_line *item;
    size_t count;
};

/* Lines are counted from 0. One count may be 0; its start is then the line that follows. */
struct hunk {
    size_t old_start, old_count, new_start, new_count;
};

/* In order, with no context, and with at least one common line between any two. */
struct hunks {
    struct hunk *item;
    size_t count;
    bool coarse; /* a bound was met: they are right, but may take in lines that did not change */
};

/* Whether a text has a NUL anywhere. */
bool text_is_binary(const char *bytes, size_t size);
/* `bytes` may be NULL if `size` is 0. */
struct lines lines_split(const char *bytes, size_t size);
void lines_free(struct lines *lines);
#define AUTO_LINES CLEANUP(lines_free)
bool lines_equal(struct text_line a, struct text_line b);

/* The fewest removed and added lines that turn `old` into `new`. A hunk that could stand in several
 * places stands in the last. The work is bounded: one pass over the bytes and LINES_STEPS steps,
 * in memory that is linear in the lines. The result is `coarse` if that is not enough, or if over
 * 2 * LINES_DEPTH lines change that both texts have somewhere. */
struct hunks lines_compare(const struct lines *old, const struct lines *new);
enum { LINES_DEPTH = 1024, LINES_STEPS = 100 * 1000 * 1000 };
void hunks_free(struct hunks *hunks);
#define AUTO_HUNKS CLEANUP(hunks_free)
