#include "history/content.h"

#include "base/error.h"
#include "base/file.h"

#include <fcntl.h>

static bool holds(const struct change *change, const struct version *version)
{
    const struct version *held = !change           ? NULL
                                 : change->present ? change->present
                                                   : track_left(change->track);
    return held && same_content(held, version);
}

int content_open(struct review *review, const struct change *change, const struct version *version)
{
    struct blob blob;
    struct place place;
    if (!change || (!version->inode && version != change->present))
        return -ENODATA;
    struct shelf shelf = review->shelf;
    shelf.verify = true;
    if (version != change->present && shelf_find(&shelf, version, &blob))
        return place_open(BLOB_PLACE(&shelf, &blob), O_RDONLY);
    const struct change *holders[] = {change, change->to,
                                      version->inode ? version->inode->stayer : NULL};
    for (size_t i = 0; i < COUNT(holders); i++) {
        if (!holds(holders[i], version))
            continue;
        TRY(cursor_seek(&review->cursor, holders[i]->track->path, &place));
        return place_open(place, O_RDONLY);
    }
    return shelf_is_damaged(version) ? -EBADMSG : -ENODATA;
}

int content_read(struct review *review, const struct change *change, const struct version *version,
                 struct buf *out)
{
    if (S_ISLNK(version->node.mode)) {
        buf_add(out, version->node.extra, version->node.extra_size);
        return 0;
    }
    if (version->node.size > CONTENT_LIMIT)
        return -EFBIG;
    const struct history *history = review->history;
    if (sums_read_kept(&history->census.sums, history->context->store, version->content->digest,
                       version->node.size, out) == 0)
        return 0;
    AUTO_CLOSE int fd = content_open(review, change, version);
    return fd < 0 ? fd : read_all(fd, CONTENT_LIMIT, out);
}
