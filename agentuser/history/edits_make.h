/* Boils a journal down to its edits. */
#pragma once

#include "history/edit.h"
#include "store/store.h"

/* Appends each struct edit to `edits`, and its paths to `names`, which begins with an empty one.
 * Says whether lines of the journal are damaged. Fails with a message. */
int edits_make(const struct context *context, struct buf *edits, struct buf *names,
               bool *ret_damaged);
