/* A context's checkpoints. They are numbered from 1, in the journal's order. All fail with a
 * message. */
#pragma once

#include "store/store.h"

struct checkpoint {
    char *name; /* empty if it has none */
    int64_t time, offset;
};

struct checkpoints {
    struct checkpoint *item;
    size_t count;
};

int checkpoints_load(const struct context *context, struct checkpoints *ret);
void checkpoints_free(struct checkpoints *list);
#define AUTO_CHECKPOINTS CLEANUP(checkpoints_free)

/* The number of the latest one with that name, or 0. */
size_t checkpoints_named(const struct checkpoints *list, const char *name);
/* The offset of the one with that number, or of the latest with that name. */
int checkpoint_find(const struct context *context, const char *word, int64_t *ret_offset);
/* Refuses a name that is too long, or would be read as a number. */
int checkpoint_check_name(const char *name);
/* Marks the journal of an ended context, whose store the caller has locked. */
int checkpoint_append(const struct context *context, const char *name);
