/* Git repositories as units of a revert, a redo or a keep: see "Git" in docs/history.md. */
#pragma once

#include "history/restore.h"
#include "repository/repository.h"

/* Zeroed, it is empty. */
struct repositories {
    struct repository *item;
    size_t count;
};

/* Finds them, and selects each wholly or not at all; with `work_tree`, none. */
void repositories_select(struct review *review, bool work_tree, struct repositories *ret);
/* Before choose_revertible: has git read their state. */
void repositories_read(struct repositories *all);
/* After it: leaves or spares the changes that are not to go back, and fills in the lines. */
void repositories_decide(struct repositories *all);
/* Whether there is more to do than the due changes. */
bool repositories_have_work(const struct repositories *all);
/* Fails with a message if the state of one is no longer as it was read. */
int repositories_check(struct repositories *all);
/* Their steps before and after those of the due changes. Both fail with a message. */
int repositories_begin(struct repositories *all, struct restorer *restorer);
int repositories_finish(struct repositories *all, struct restorer *restorer);
void repositories_free(struct repositories *all);
#define AUTO_REPOSITORIES CLEANUP(repositories_free)
