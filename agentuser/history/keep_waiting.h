/* The user's word on the changes to guarded files that wait (guard/waiting.h). The caller holds the
 * store's lock, and the context is ended or frozen. All fail with a message. */
#pragma once

#include "guard/waiting.h"
#include "store/store.h"

/* Selects those at or below `paths` (all, if there are none) that were made at `since` or later,
 * and that the revert at the offset `dropped` took back; with 0, those that still wait. */
void waiting_select(struct waiting *list, const struct strings *paths, int64_t since,
                    int64_t dropped);
size_t waiting_count_selected(const struct waiting *list);
/* Whether one is at or below that path. */
bool waiting_knows(const struct waiting *list, const char *path);

/* Writes the agent's version to the user's file, merged into a git config that has changed since.
 * Any other file that has is left. Call waiting_forget_selected afterwards. */
int waiting_apply(const struct waiting_file *file);
int waiting_forget_selected(const struct context *context, const struct waiting *list);
/* Marks the selected ones as taken back by the revert at that offset; with 0, they wait again. */
int waiting_drop_selected(const struct context *context, struct waiting *list, int64_t revert);
