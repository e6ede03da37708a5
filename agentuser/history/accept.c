#include "history/accept.h"

#include "base/error.h"
#include "base/path.h"
#include "base/walk.h"
#include "history/durable.h"
#include "history/prints.h"
#include "history/scan.h"
#include "history/shared.h"
#include "history/writer.h"
#include "xattr-tools/tag.h"

#include <fcntl.h>
#include <string.h>

enum { FLUSH_BYTES = 64 << 10 };

static int drop_tag(struct review *review, const struct change *change)
{
    struct dir_entry place;
    char tag[UUID_SIZE];
    TRY(cursor_seek(&review->cursor, change->track->path, &place));
    AUTO_CLOSE int fd = or_errno(openat(place.dirfd, place.name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    struct node node;
    TRY(fd);
    TRY(node_stat(fd, "", &node));
    if (!S_ISREG(node.mode) && !S_ISDIR(node.mode))
        return 0;
    const unsigned needed = S_IRUSR | S_IWUSR;
    bool opened =
        (node.mode & needed) != needed && dir_entry_set_mode(place, node.mode | needed) == 0;
    int result = 0;
    if (tag_get(fd, tag) == 0 && strcmp(tag, review->history->context->uuid) == 0)
        result = tag_clear(fd);
    if (opened)
        TRY(dir_entry_set_mode(place, node.mode));
    return result;
}

/* Tags go first: once a path is kept, a second run would not look at it. */
static int write_keeps(struct review *review, struct writer *writer)
{
    for (size_t i = review->count; i-- > 0;) {
        struct change *change = &review->changes[i], *parent = change->parent;
        if (!change->selected || !change->track->base)
            continue;
        if (change->kind && change->left->node.mode && parent && parent->kind &&
            !S_ISDIR(parent->want->node.mode))
            parent->selected = true;
        int result = change->track->left->node.mode ? drop_tag(review, change) : 0;
        change->error = (short)(result == -ENOENT ? 0 : -result);
        writer_add(writer, (struct entry){.kind = ENTRY_KEEP, .path = change->track->path});
        if (writer->out.size > FLUSH_BYTES)
            TRY(writer_flush(writer));
    }
    return writer_flush(writer);
}

/* Any version of a path that is not kept may be wanted again, by a checkpoint or a redo. */
static void count_need(const struct entry *entry, int64_t offset, void *data)
{
    struct history *history = data;
    (void)offset;
    if (entry->kind != ENTRY_BEFORE || !S_ISREG(entry->node.mode))
        return;
    struct inode *inode = version_index_inode(&history->index, &entry->node);
    if (inode && history_track(history, entry->path, strlen(entry->path))->base)
        inode->names = 1;
}

static int drop_saved(struct review *review)
{
    struct history *history = review->history;
    TRY(scan_journal(history->context->store, &(struct scan){.take = count_need, .data = history}));
    for (size_t i = 0; i < history->index.version_count; i++) {
        struct inode *inode = history->index.versions[i]->inode;
        if (inode->names++ == 0)
            saved_versions_drop(&review->versions, inode);
    }
    return 0;
}

static void drop_left(const struct history *history)
{
    for (size_t i = 0; i < history->track_count; i++)
        if (history->tracks[i]->base)
            return;
    AUTO_FREE char *path = path_join(history->context->store, LEFT_NAME);
    (void)remove_tree(AT_FDCWD, path);
}

int history_accept(struct review *review)
{
    CLEANUP(writer_close) struct writer writer = {0};
    TRY(writer_open(review->history, &writer));
    TRY(write_keeps(review, &writer));
    /* Or a power cut could cost both the old version and the one that is kept. */
    TRY(durable_review(review));
    prints_preserve(review->history->context);
    TRY(drop_saved(review));
    drop_left(review->history);
    shared_prune(review->history->context->store);
    return 0;
}
