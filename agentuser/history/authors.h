/* Who wrote each line of a file. Its versions are replayed from the oldest: a line keeps its author
 * while it stays and when it comes back, and a new one goes to whoever made that version. */
#pragma once

#include "history/ancestry.h"

enum credit_kind {
    BY_NONE, /* only while replaying */
    BY_USER, /* or anything else outside the kept history */
    BY_AGENT,
    BY_GIT,     /* an agent's git command brought it in, so anyone may have written it */
    BY_UNKNOWN, /* a version is lacking that would tell */
};

struct credit {
    enum credit_kind kind;
    /* The agent's. For the last two kinds, the context that is in question, or NULL. */
    const struct context *context;
    unsigned turn; /* 0 if it is not known */
    int64_t time;  /* of the edit */
};

/* One for each line of a file whose bytes were read, to be freed. */
NEVER_NULL struct credit *authors_of(const struct present *file, const struct steps *ancestry);
