#include "report/shortage.h"

#include "report/changes.h"
#include "terminal/output.h"

#include <inttypes.h>

void shortage_say(const struct room *room)
{
    if (room->drops_left)
        say("for want of room, this gives up the copies of the agent's versions, which diff and "
            "the revert of a rename need once a file has changed again");
    if (room->count) {
        AUTO_FREE char *size = size_text(room->bytes);
        say("for want of room, this gives up the agent's version of %zu file%s (%s), which redo "
            "cannot bring back (to avoid that, free some room first)",
            room->count, plural(room->count), size);
    }
    if (room->full) {
        AUTO_FREE char *path = short_path(room->full);
        AUTO_FREE char *lack = room->lacks_bytes
                                   ? size_text(room->lacks_bytes)
                                   : xprintf("%" PRId64 " inodes", room->lacks_inodes);
        say("this may not finish: the disk or quota of %s is at least %s short (free some room, or "
            "name fewer paths)",
            path, lack);
    }
}

void shortage_json(const struct review *review, const struct room *room)
{
    int64_t given_up = 0;
    for (size_t i = 0; i < review->count; i++)
        given_up += review->changes[i].given_up;
    json_number("given_up", given_up);
    json_bool("gives_up_diff", room->drops_left);
    json_bool("fits", !room->full);
}
