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
    struct dir_entry place;
    if (!change || (!version->inode && version != change->present))
        return -ENODATA;
    struct saved_versions versions = review->versions;
    versions.verify = true;
    if (version != change->present && saved_versions_find(&versions, version, &blob))
        return dir_entry_open(BLOB_ENTRY(&versions, &blob), O_RDONLY);
    const struct change *holders[] = {change, change->to,
                                      version->inode ? version->inode->stayer : NULL};
    for (size_t i = 0; i < COUNT(holders); i++) {
        if (!holds(holders[i], version))
            continue;
        TRY(cursor_seek(&review->cursor, holders[i]->track->path, &place));
        return dir_entry_open(place, O_RDONLY);
    }
    const struct inode *inode = version->inode;
    if (inode && inode->last_name && same_content(inode->latest, version) &&
        cursor_seek(&review->cursor, inode->last_name->path, &place) == 0) {
        const int fd = dir_entry_peek(place, &inode->latest->node); /* A later turn renamed it. */
        if (fd >= 0)
            return fd;
    }
    return saved_versions_is_damaged(version) ? -EBADMSG : -ENODATA;
}

int content_read(struct review *review, const struct change *change, const struct version *version,
                 struct buf *out)
{
    if (S_ISLNK(version->node.mode)) {
        buf_add(out, version->node.extra, version->node.extra_size);
        return 0;
    }
    if (version->bytes) {
        buf_add(out, version->bytes, (size_t)version->node.size);
        return 0;
    }
    if (version->node.size > CONTENT_LIMIT)
        return -EFBIG;
    const struct history *history = review->history;
    if (sums_read_kept(&history->index.sums, history->context->store, version->content->digest,
                       version->node.size, out) == 0)
        return 0;
    AUTO_CLOSE int fd = content_open(review, change, version);
    return fd < 0 ? fd : read_all(fd, CONTENT_LIMIT, out);
}
