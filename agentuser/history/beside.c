#include "history/beside.h"

#include "base/file.h"
#include "base/path.h"
#include "history/dir_entry.h"
#include "history/gitdir.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { MOST_AT_ONCE = 256, LONGEST_LIST = 64 << 10 };

static struct beside *find(const struct besides *besides, const char *path, size_t length)
{
    for (size_t i = 0; i < besides->count; i++)
        if (strncmp(besides->item[i].git_dir, path, length) == 0 &&
            !besides->item[i].git_dir[length])
            return &besides->item[i];
    return NULL;
}

static struct beside *note(struct besides *besides, const struct entry *entry)
{
    const size_t length = gitdir_may_be_state(entry->path);
    struct beside *beside = length ? find(besides, entry->path, length) : NULL;
    if (!beside && length && besides->count < MOST_AT_ONCE) {
        beside = PUSH(besides->item, besides->count);
        *beside = (struct beside){.git_dir = xmemdup(entry->path, length), .time = entry->time};
    }
    return beside;
}

void besides_note(struct besides *besides, const struct entry *entry)
{
    if (entry->kind == ENTRY_BEFORE && !(entry->flags & ENTRY_PARENT))
        note(besides, entry);
}

void besides_note_saved(struct besides *besides, const struct entry *entry, int fd)
{
    const char *name = path_name(entry->path);
    struct beside *beside = strcmp(name, "HEAD") == 0 ? note(besides, entry) : NULL;
    if (beside && strlen(beside->git_dir) + 1 == (size_t)(name - entry->path) &&
        !beside->old_head.size && lseek(fd, 0, SEEK_SET) == 0)
        (void)read_all(fd, LONGEST_LIST, &beside->old_head);
}

struct keeping {
    struct left *left;
    struct buf *out;
    int64_t time;
};

/* Gives a small file's text in `ret`, if that is not NULL. */
static void keep_file(const struct keeping *keeping, const char *directory, const char *name,
                      struct buf *ret)
{
    AUTO_FREE char *path = path_join(directory, name);
    CLEANUP(cursor_free) struct cursor cursor = {0};
    struct sum sum = {SUM_BESIDE, keeping->time, .place = NOT_KEPT, .path = path};
    struct dir_entry place;
    if (!path_is_clean(path) || cursor_seek(&cursor, path, &place) < 0 ||
        node_stat(place.dirfd, place.name, &sum.node) < 0)
        return;
    AUTO_CLOSE int fd = sum.node.mode ? dir_entry_peek(place, &sum.node) : -1;
    if (fd >= 0 && ret)
        (void)read_all(fd, LONGEST_LIST, ret);
    /* One that has changed since would tell of another time. */
    if (!sum.node.mode || (fd >= 0 && sum.node.mtime <= keeping->time &&
                           left_take(keeping->left, fd, path, &sum) == 0 && sum.place != NOT_KEPT))
        sums_add(keeping->out, &sum);
}

static void keep_tables(const struct keeping *keeping, const char *git_dir)
{
    AUTO_FREE char *directory = path_join(git_dir, "reftable");
    AUTO_BUF struct buf list = {0};
    keep_file(keeping, directory, "tables.list", &list);
    for (char *rest = list.data, *name; (name = strsep(&rest, "\n"));)
        if (*name && !strchr(name, '/'))
            keep_file(keeping, directory, name, NULL);
}

static void keep_branch(const struct keeping *keeping, const char *common, struct buf *head)
{
    if (!head->size || strncmp(head->data, "ref: refs/", strlen("ref: refs/")) != 0)
        return;
    head->data[strcspn(head->data, "\n")] = '\0';
    keep_file(keeping, common, head->data + strlen("ref: "), NULL);
}

static void keep_repository(const struct keeping *keeping, struct beside *beside)
{
    const char *git_dir = beside->git_dir;
    AUTO_BUF struct buf head = {0};
    keep_file(keeping, git_dir, "HEAD", &head);
    if (!head.size)
        return;
    AUTO_FREE char *above = path_parent(git_dir);
    const bool linked = strcmp(path_name(above), "worktrees") == 0;
    AUTO_FREE char *common = linked ? path_parent(above) : xstrdup(git_dir);
    keep_branch(keeping, common, &head);
    keep_branch(keeping, common, &beside->old_head);
    keep_file(keeping, common, "packed-refs", NULL);
    keep_tables(keeping, common);
    if (linked)
        keep_tables(keeping, git_dir);
}

void besides_flush(struct besides *besides, struct left *left, struct buf *out)
{
    for (size_t i = 0; i < besides->count; i++) {
        keep_repository(&(struct keeping){left, out, besides->item[i].time}, &besides->item[i]);
        buf_free(&besides->item[i].old_head);
        free(besides->item[i].git_dir);
    }
    free(besides->item);
    *besides = (struct besides){0};
}
