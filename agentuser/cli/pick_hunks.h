/* Asks which hunks of one text to take back, with the keys of git add -p. The answers are lines of
 * the standard input, whose end counts as "q". */
#pragma once

#include "base/buf.h"

struct picker {
    const char *store; /* where the editor's file is made */
    bool has_asked, has_quit;
};

/* Asks until the answer begins with one of `keys`, and returns that. "?" is answered here. What
 * follows the key is put in `rest`, if that is given. */
char pick_ask(struct picker *picker, const char *question, const char *keys, struct buf *rest);

enum picked { PICKED_NONE, PICKED_SOME, PICKED_ALL };

/* Appends `now` with the hunks that were picked as they are in `old`. Unless `all` is 0, it is the
 * answer to each: 'y' or 'n'. */
enum picked pick_hunks(struct picker *picker, const struct buf *old, const struct buf *now,
                       char all, struct buf *out);
