/* The user's commits can hang on a ref that the agent moved: after it merged their branch and they
 * deleted that, or when it reset theirs and they went on from there. Such commits get a ref. */
#pragma once

#include "repository/repository.h"

/* Zeroed, it is empty. */
struct rescue {
    struct tip {
        const struct git_item *item;
        const char *value;
    } * tips;
    size_t count;
};

/* For an item of `work` that `goes` back, or else is left. */
void rescue_consider(struct rescue *rescue, const struct git_item *item, bool goes);
/* Adds the refs that are needed to the goal, and says so. */
void rescue_keep(struct repository *repository, const struct rescue *rescue);
void rescue_free(struct rescue *rescue);
