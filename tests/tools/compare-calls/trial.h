/* One seed's trial: plant, make each call inside and outside, compare the trees, revert. */
#pragma once

#include "facts.h"

#include <pwd.h>

enum { MOST_CALLS = 2000, MOST_COUNTED = 100 };

struct settings {
    const struct passwd *user;
    const char *directory; /* the user's; trials come and go in it */
    const char *method;
    const char *option; /* one more for `agentuser run`, or NULL */
    size_t calls;
    bool verbose, any_error;
};

enum fault { NO_FAULT, FAULT_IN_CALL, FAULT_IN_RUN, FAULT_IN_TREE, FAULT_IN_REVERT };

/* It must lie in shared memory. */
struct trial {
    uint64_t seed;
    bool replay; /* these calls are made, and none is drawn */
    size_t count;
    struct call calls[MOST_CALLS];

    struct scene scene;
    enum fault fault;
    char text[4096];

    /* Added to by each trial. */
    size_t compared, succeeded, excused[MOST_COUNTED];
};

/* After a fault in a call, that call is the last. */
void trial_run(const struct settings *settings, struct trial *trial);
