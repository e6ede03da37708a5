/* Finds who else has a file open for writing. A read lease tells whether anyone has, whichever
 * user that is; /proc is read only for a name, or where no lease can be had. No atime moves. */
#pragma once

#include "history/review.h"

/* What was found out so far. Start it with only `review` set. */
struct writers {
    struct review *review;
    struct map openers, lockers; /* pids, by device and inode */
    struct map agents;           /* whether the live context has it open, by inode and birth */
};
void writers_free(struct writers *writers);
#define AUTO_WRITERS CLEANUP(writers_free)

/* Says who is writing the regular file at `path`, as the `detail` of a PROBLEM_IN_USE that calls
 * it `what`; or gives NULL. Only for a `database` do locks count, and the context's own agent. */
const char *writers_find(struct writers *writers, const char *path, const char *what,
                         bool database);
/* Whether the context is live, and its agent had the file open when the journal was written. */
bool writers_include_agent(struct writers *writers, const struct node *node);
/* Leaves each selected change whose file someone else is writing. */
void writers_leave(struct review *review);
