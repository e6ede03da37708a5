/* Carries out a revert, or a redo if that is the history's scope. It can be killed at any point:
 * nothing is lost, and the next one completes it. */
#pragma once

#include "history/review.h"

/* Takes back each change that is due (see history/choose.h). One that turns out to be impossible
 * gets a problem, and the rest go on. `progress` may be NULL. The caller holds the store's lock,
 * and the context is ended or frozen. Fails with a message if the store cannot be written. */
int history_apply(struct review *review, void (*progress)(size_t done, size_t total));
