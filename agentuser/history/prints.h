/* The print of a text: a few characters for each line, which tell equal lines from others. Blame
 * compares nothing else, so `keep` can drop a version's bytes and leave its print in STORE/prints:
 *
 *     agentuser-prints 1
 *     print HIGH LOW CHARACTERS */
#pragma once

#include "history/edits.h"

enum { PRINT_SIZE = 8, FULL_WEIGHT = 20, LARGEST_PRINTED = 16 << 20 };

/* Appends the print of a text. */
void print_of_text(const char *bytes, size_t size, struct buf *out);
/* How many letters and digits a line has, up to FULL_WEIGHT. */
unsigned print_weight(const char *print);
/* Appends the print of a regular file that an edit names. False if the store does not have it. */
bool print_of_state(const struct edits *edits, const struct file_state *state, struct buf *out);
/* Stores the prints of the text files that have been kept. Call it before their bytes are dropped.
 * What it cannot store, blame will not know. */
void prints_preserve(const struct context *context);
