/* Makes changes the user's own, for `keep`. */
#pragma once

#include "history/review.h"

/* Accepts what is selected (see history/choose.h), with the new directories that hold it: drops the
 * context's tags there, and the saved versions that nothing needs any more. A change whose tag
 * cannot be dropped is accepted too, and gets an `error`. The caller holds the store's lock, and
 * the context is ended or frozen. Fails with a message. */
int history_accept(struct review *review);
