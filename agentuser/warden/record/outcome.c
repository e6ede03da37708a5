#include "warden/record/outcome.h"

#include "warden/access/files.h"
#include "warden/access/notes.h"
#include "warden/record/tracker.h"
#include "xattr-tools/tag.h"

#include <string.h>

/* What the agent writes after it has read something sensitive may hold that too. */
bool outcome_mark(const struct warden *warden, int fd, const struct node *node)
{
    return warden->mark && S_ISREG(node->mode) &&
           file_label(fd, node, MARK_XATTR, warden->mark) == 0;
}

void outcome_note_own(const struct resolved_name *spot, const struct node *node)
{
    if (spot->directory->node.uid != node->uid)
        notes_add(NOTE_LENT, spot->path);
}

void outcome_of_making(const struct warden *warden, const struct resolved_name *spot, int fd)
{
    static struct buf extra;
    const char *context = warden->who.account.context;
    struct node node = spot->node;
    if (spot->zone->method != METHOD_VIEW)
        outcome_note_own(spot, &node);
    outcome_mark(warden, fd, &node);
    reach_extra(fd, &node, &extra);
    if (tracker_tagging(spot->path, NULL) == TAG_SET &&
        file_label(fd, &node, TAG_XATTR, context) == 0) {
        /* Most have no other xattr, and need not be read again. */
        if (node.extra_size)
            reach_extra(fd, &node, &extra);
        else
            node_add_xattr(&extra, &(struct xattr){TAG_XATTR, context, strlen(context)});
        node.extra = extra.data;
        node.extra_size = extra.size;
    }
    node_make_plain(fd, &node, &extra);
    tracker_after(spot->path, &node, true, false);
}
