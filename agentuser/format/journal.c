#include "format/journal.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>

#define PROMPT_SIGN ">"

static const char *const keys[ENTRY_KINDS] = {"mark", "before", "after", "saved", "found", "keep"};

int journal_open(int store_fd)
{
    const int flags = O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    AUTO_CLOSE int fd = or_errno(openat(store_fd, JOURNAL_NAME, flags, 0600));
    struct node node;
    TRY(fd);
    TRY(node_stat(fd, "", &node));
    if (!S_ISREG(node.mode))
        return -EINVAL;
    AUTO_BUF struct buf start = {0};
    if (node.size == 0) {
        record_add(&start, JOURNAL_FORMAT, "i", JOURNAL_VERSION);
        record_seal(&start);
    } else {
        buf_text(&start, "\n"); /* ends a line that a crash tore, so that it spoils no other */
    }
    TRY(write_all(fd, start.data, start.size));
    return TAKE_FD(fd);
}

static bool has_blob(const struct entry *entry)
{
    return entry->kind == ENTRY_SAVED || entry->flags & ENTRY_RETURNED ||
           (entry->kind == ENTRY_AFTER && entry->flags & ENTRY_UNDO && entry->node.mode);
}

void journal_add(struct buf *out, const struct entry *entry)
{
    const struct node *node = &entry->node;
    const bool is_prompt = entry->kind == ENTRY_MARK && entry->flags == MARK_PROMPT;
    AUTO_FREE char *name = is_prompt ? xconcat(PROMPT_SIGN, entry->path) : NULL;
    record_add(out, keys[entry->kind], "lus", entry->time ? entry->time : time_now(),
               is_prompt ? MARK_START : entry->flags, is_prompt ? name : entry->path);
    if (node->mode)
        record_extend(out, "uuuullllllb", node->mode, node->uid, node->gid, node->links,
                      node->volume ? node->volume : node->device, node->inode, node->birth,
                      node->size, node->mtime, node->atime, node->extra, node->extra_size);
    if (has_blob(entry))
        record_extend(out, "l", entry->blob);
    record_seal(out);
}

int journal_parse(const struct record *record, struct entry *ret)
{
    enum { NODE_FIELD = 3, BLOB_FIELD = 14 };
    *ret = (struct entry){0};
    while (ret->kind < ENTRY_KINDS && !record_is(record, keys[ret->kind]))
        ret->kind++;
    TRY(record_get(record, 0, "lus", &ret->time, &ret->flags, &ret->path));
    if (ret->kind == ENTRY_KINDS || (ret->kind != ENTRY_MARK && !path_is_clean(ret->path)))
        return -EBADMSG;
    if (ret->kind == ENTRY_MARK && ret->flags == MARK_START && *ret->path == *PROMPT_SIGN) {
        ret->flags = MARK_PROMPT;
        ret->path++;
    }
    struct node *node = &ret->node;
    if (record->count > NODE_FIELD)
        TRY(record_get(record, NODE_FIELD, "uuuullllllb", &node->mode, &node->uid, &node->gid,
                       &node->links, &node->device, &node->inode, &node->birth, &node->size,
                       &node->mtime, &node->atime, &node->extra, &node->extra_size));
    node->volume = node->device < 0 ? node->device : 0;
    if (record->count > NODE_FIELD && !(node->mode & S_IFMT))
        return -EBADMSG;
    return has_blob(ret) ? record_get(record, BLOB_FIELD, "l", &ret->blob) : 0;
}
