/* Picks a short typed line out of all that a terminal sends. Its replies to a program's queries are
 * escape sequences, and are dropped. Pure. Zeroed, nothing is typed yet. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct typing {
    enum { TYPING_TEXT, TYPING_ESCAPE, TYPING_CONTROL, TYPING_STRING } state;
    char line[16]; /* more is dropped: no answer is that long */
    size_t size;
};

enum typed { TYPED_NOTHING, TYPED_EDIT, TYPED_ENTER, TYPED_INTERRUPT };
enum typed typing_take(struct typing *typing, unsigned char byte);
void typing_clear(struct typing *typing);
