/* Notices when a command's output sets the user's clipboard: by OSC 52, kitty's OSC 5522 or
 * iTerm2's OSC 1337. It errs towards yes, since terminals differ in what they accept. Pure. */
#pragma once

#include "base/mem.h"

/* Zeroed, it has seen nothing. */
struct copying {
    enum {
        COPYING_TEXT,
        COPYING_NUMBER,
        COPYING_TARGET,
        COPYING_DATA,
        COPYING_QUERY,
        COPYING_VERB
    } state;
    unsigned number; /* of the sequence, and then how much of the verb has matched */
    bool seen;
};

void copying_follow(struct copying *copying, const char *bytes, size_t size);
