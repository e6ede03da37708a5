/* Makes calls in this process. */
#pragma once

#include "call.h"

struct outcome {
    int64_t result; /* or -errno */
    /* Of a new descriptor. */
    int64_t status_flags, descriptor_flags, type, size;
};

/* Gives this process the descriptors and the umask with which each player starts. */
void player_start(void);
struct outcome player_make(const struct call *call, const char *tree);
/* Makes the calls that come on stdin, and writes their outcomes to stdout. */
void player_serve(const char *tree);
NEVER_NULL char *outcome_describe(const struct outcome *outcome);
