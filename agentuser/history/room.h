/* Works out whether a revert fits on the disks, and which of the agent's versions it must give up
 * if it does not. A redo cannot bring those back. Nothing of the user's is ever given up. */
#pragma once

#include "history/review.h"

struct room {
    size_t count;    /* of the changes that are marked `given_up` */
    int64_t bytes;   /* that their files take */
    bool drops_left; /* the copies of the agent's versions go first */
    /* If nothing that may be given up would do: a path on that disk, and how much it lacks. */
    const char *full;
    int64_t lacks_bytes, lacks_inodes;
};

/* Plans for the changes that are due, and changes nothing on the disk. */
void room_plan(struct review *review, struct room *ret);
/* Removes the copies of the agent's versions. `diff` reads them, and so does the revert of a rename
 * whose file has been changed since. */
void room_drop_left(const char *store);
/* Removes or empties the file of a change that is `given_up`, which takes no room itself, not even
 * in the journal. -errno, with no message. */
int room_give_up(struct review *review, const struct change *change);
/* Removes the saved version of a change that `sheds` and is done, once its file is on the disk.
 * `synced` is the device that was last waited for; start each batch with -1. -errno. */
int room_shed(struct review *review, const struct change *change, int64_t *synced);
/* Whether it goes without a word in the journal: it has no content, so that is all there is to
 * gain. */
bool room_is_unnoted(const struct change *change);
