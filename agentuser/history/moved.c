#include "history/moved.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/walk.h"
#include "history/content.h"
#include "history/lines.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { MOST_COMPARED = 200, LEAST_PERCENT = 60 };
/* A file's times can lag behind the journal's. */
#define LAG (NANOSECONDS / 50)

static int visit(const struct walk_entry *entry, void *data)
{
    static const char *const passed[] = {".git", "node_modules", "site-packages", ".cache"};
    struct moved *moved = data;
    struct node node;
    for (size_t i = 0; i < COUNT(passed); i++)
        if (strcmp(entry->name, passed[i]) == 0)
            return 0;
    if (node_stat(entry->dirfd, entry->name, &node) < 0)
        return 0;
    const struct change *change =
        S_ISREG(node.mode) ? review_find(moved->review, entry->path) : NULL;
    if (S_ISREG(node.mode) && !(change && change->kind))
        *PUSH(moved->files, moved->count) = (struct moved_file){xstrdup(entry->path), node};
    /* The store has files that the agent removed. */
    return S_ISDIR(node.mode) && !path_below(entry->path, moved->review->history->context->store)
               ? WALK_ENTER
               : 0;
}

/* All of the work tree in which the context was started, or else of its directory. */
static void list_files(struct moved *moved)
{
    const char *directory = moved->review->history->context->directory;
    AUTO_FREE char *top = xstrdup(directory);
    for (; strcmp(top, "/") != 0; free(TAKE(top, path_parent(top)))) {
        AUTO_FREE char *sign = path_join(top, ".git");
        if (access(sign, F_OK) == 0)
            break;
    }
    if (strcmp(top, "/") != 0)
        directory = top;
    AUTO_CLOSE int fd = path_open(AT_FDCWD, directory, O_RDONLY | O_DIRECTORY);
    const struct walk walk = {.visit = visit, .unreadable = walk_pass_over, .data = moved};
    if (fd >= 0)
        (void)walk_tree(fd, directory, &walk);
}

static size_t percent_in_common(const struct lines *lines, const struct moved_file *file,
                                struct cursor *cursor)
{
    AUTO_BUF struct buf text = {0};
    struct dir_entry place;
    AUTO_CLOSE int fd =
        cursor_seek(cursor, file->path, &place) < 0 ? -1 : dir_entry_peek(place, &file->node);
    if (fd < 0 || read_all(fd, LARGEST_MERGED, &text) < 0 || !text.size)
        return 0;
    AUTO_LINES struct lines other = lines_split(text.data, text.size);
    AUTO_HUNKS struct hunks hunks = lines_compare(lines, &other);
    size_t common = lines->count;
    for (size_t i = 0; i < hunks.count; i++)
        common -= hunks.item[i].old_count;
    return 100 * common / (lines->count > other.count ? lines->count : other.count);
}

/* Editors, git and sed all write a new file. With two that are alike, either may be a copy. */
static const char *find_alike(struct moved *moved, const struct change *change,
                              const struct version *version)
{
    AUTO_BUF struct buf text = {0};
    const char *found = NULL;
    if (version->node.size > LARGEST_MERGED ||
        content_read(moved->review, change, version, &text) < 0 || !text.size)
        return NULL;
    AUTO_LINES struct lines lines = lines_split(text.data, text.size);
    for (size_t i = 0, compared = 0; i < moved->count; i++) {
        const struct node *node = &moved->files[i].node;
        if ((node->birth ? node->birth : node->changed) < change->track->touched - LAG ||
            node->size < version->node.size / 2 || node->size / 2 > version->node.size)
            continue;
        if (++compared > MOST_COMPARED)
            return NULL;
        if (percent_in_common(&lines, &moved->files[i], &moved->review->cursor) >= LEAST_PERCENT &&
            TAKE(found, moved->files[i].path))
            return NULL;
    }
    return found;
}

const char *moved_find(struct moved *moved, const struct change *change,
                       const struct version *version)
{
    if (!TAKE(moved->is_listed, true))
        list_files(moved);
    /* With no birth time, a later file may have been given the same number. */
    for (size_t i = 0; version->node.birth && i < moved->count; i++)
        if (same_inode(&moved->files[i].node, &version->node) && version->node.links == 1)
            return moved->files[i].path;
    return find_alike(moved, change, version);
}

void moved_free(struct moved *moved)
{
    for (size_t i = 0; i < moved->count; i++)
        free(moved->files[i].path);
    free(moved->files);
}
