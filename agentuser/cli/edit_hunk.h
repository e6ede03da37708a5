/* Has the user edit a hunk that is to be taken back. */
#pragma once

#include "history/lines.h"

#include "base/buf.h"

struct shown_hunk {
    struct buf patch;
    struct buf now;         /* the lines of the file that it covers, */
    struct buf lead, trail; /* and those of them that are only there to be seen */
};
void shown_hunk_free(struct shown_hunk *hunk);
#define AUTO_SHOWN_HUNK CLEANUP(shown_hunk_free)

/* Sets `ret` to what is to stand between the lead and the trail. The editor runs in `directory`, on
 * a file there. Fails with a message, and leaves `ret` alone. */
int edit_hunk(const char *directory, const struct shown_hunk *hunk, struct buf *ret);
