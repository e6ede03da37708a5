/* Lets the agent read a file whose path the user pastes, and the image that Ctrl-V stands for. */
#pragma once

#include "client/start.h"
#include "terminal/relay.h"

struct paste {
    struct paste_handler handler;
    const struct start *start;
    struct terminal **terminal;
    enum ruling ruling;
    bool all_allowed;      /* by an answer of the user's */
    bool told_missing;     /* that no program reads the clipboard */
    struct strings images; /* the files that we made */
};

/* For a zeroed paste, and a session that has its `terminal`. Does nothing if pasting is off. */
void paste_join(struct paste *paste, const struct start *start, struct session *session);
/* Removes the images. */
void paste_leave(struct paste *paste);
