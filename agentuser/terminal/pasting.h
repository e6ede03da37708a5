/* Holds a pasted path or a Ctrl-V back from the command until the terminal's owner has acted on it.
 */
#pragma once

#include "terminal/copying.h"
#include "terminal/gesture.h"
#include "terminal/pump.h"

/* Each gives a path to paste in place of what came, to be freed; or NULL to pass that on. */
struct paste_handler {
    char *(*path)(void *data, const struct strings *readings);
    char *(*image)(void *data);
    void *data;
};

struct pasting {
    const struct paste_handler *handler; /* NULL while pasting is off */
    struct gesture_reader reader;
    struct copying copying;
    int64_t last_input;
};

/* For keys that were just read. It may read more, and change them. Ctrl-V is left to a command that
 * has not asked for `brackets` around pastes. */
void pasting_filter(struct pasting *pasting, struct pump *keys, bool brackets);
