#include "history/content.h"

#include "base/error.h"
#include "base/file.h"

#include <fcntl.h>

static bool holds(const struct change *change, const struct version *version)
{
    const struct version *held = !change           ? NULL
                                 : change->present ? change->present
                                                   : track_left(change->track);
    return held && held->content == version->content;
}

static int open_content(struct review *review, const struct change *change,
                        const struct version *version)
{
    struct blob blob;
    struct place place;
    if (!version->inode)
        return -ENODATA;
    if (version != change->present && shelf_find(&review->shelf, version, &blob))
        return place_open(BLOB_PLACE(&review->shelf, &blob), O_RDONLY);
    const struct change *holders[] = {change, change->to, version->inode->stayer};
    for (size_t i = 0; i < COUNT(holders); i++) {
        if (!holds(holders[i], version))
            continue;
        TRY(cursor_seek(&review->cursor, holders[i]->track->path, &place));
        return place_open(place, O_RDONLY);
    }
    return -ENODATA;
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
    AUTO_CLOSE int fd = open_content(review, change, version);
    return fd < 0 ? fd : read_all(fd, CONTENT_LIMIT, out);
}
