/* Merges two edits of one text. Unlike diff3, it takes edits of adjacent lines for what they are:
 * they overlap only if both touch one line, or one adds lines inside the other's. */
#pragma once

#include "base/buf.h"

enum encoding { ENCODING_ANY, ENCODING_BYTES, ENCODING_UTF16_LE, ENCODING_UTF16_BE };
enum { LARGEST_MERGED = 16 << 20 };

/* Appends a file's text: as it is, or UTF-16 as UTF-8. False if it is binary, or if `encoding`,
 * which the first file that is not empty sets, is another. */
bool text_decode(const struct buf *bytes, enum encoding *encoding, struct buf *out);
/* The reverse. False if the encoding cannot hold it. */
bool text_encode(const struct buf *text, enum encoding encoding, struct buf *out);

/* Lines that both have changed, as each of the three has them. */
struct overlap {
    size_t line; /* in `theirs`, from 1 */
    struct buf base, ours, theirs;
};

struct overlaps {
    struct overlap *item;
    size_t count;
};
void overlaps_free(struct overlaps *overlaps);

/* Appends `base` with the edits of both, and returns true; or, with only theirs where they overlap,
 * false, and adds to `overlaps`. A byte order mark and a missing last newline belong to no line.
 * Where both add lines at one place, they come in the order that they have in `earlier`, or else
 * ours first. */
bool text_merge(const struct buf *base, const struct buf *ours, const struct buf *theirs,
                const struct buf *earlier, struct buf *out, struct overlaps *overlaps);
