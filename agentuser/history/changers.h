/* The contexts that changed some paths. */
#pragma once

#include "history/ancestry.h"

struct changer {
    const struct context *context;
    int64_t time;        /* of its latest change there */
    bool kept, reverted; /* all of those changes are */
    unsigned *turns;     /* in order */
    size_t turn_count;
};

/* By the time of their latest change, oldest first. */
struct changers {
    struct changer *item;
    size_t count;
};

/* Those who made these steps, reverts and redos aside. */
void changers_of(const struct past *past, const struct steps *steps, struct changers *ret);
void changers_free(struct changers *list);
#define AUTO_CHANGERS CLEANUP(changers_free)
