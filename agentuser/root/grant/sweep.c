#include "root/grant/sweep.h"

#include "base/error.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/walk.h"
#include "root/grant/acl.h"
#include "root/grant/closed.h"

#include <fcntl.h>
#include <unistd.h>

struct sweeper {
    struct keeper *keeper;
    bool for_good;
    struct map seen;
    struct buf *changed;
    int error;
    char *message;
};

static void keep_first_error(struct sweeper *sweeper, int error)
{
    if (error < 0 && !sweeper->error) {
        sweeper->error = error;
        sweeper->message = xstrdup(failure());
    }
}

/* Returns whether it is a directory that was not swept yet. */
static bool sweep_file(struct sweeper *sweeper, int fd, const char *path)
{
    struct file file = {.fd = fd, .path = path};
    struct node now;
    int result = node_stat(fd, "", &file.node);
    const bool directory = S_ISDIR(file.node.mode);
    int64_t *seen = map_put(&sweeper->seen, inode_key(&file.node));
    if (directory && *seen == file.node.device + 1)
        return false;
    *seen = file.node.device + 1;
    if (result == 0)
        result = hand_back(&sweeper->keeper->who, &file);
    if (result == 0)
        result = acl_take_back(sweeper->keeper, &file, !sweeper->for_good);
    if (result < 0)
        keep_first_error(sweeper, fail(result, "cannot hand back %s: %m", path));
    if (sweeper->changed && node_stat(fd, "", &now) == 0 && now.changed != file.node.changed)
        record_add(sweeper->changed, "changed", "ulllll", now.mode, now.device, now.inode,
                   now.birth, file.node.changed, now.changed);
    return directory;
}

static int visit(const struct walk_entry *entry, void *data)
{
    AUTO_CLOSE int fd = reach(entry->dirfd, entry->name, O_PATH);
    if (fd < 0 && fd != -ENOENT && fd != -EACCES)
        keep_first_error(data, fail(fd, "cannot open %s: %m", entry->path));
    return fd >= 0 && sweep_file(data, fd, entry->path) ? WALK_ENTER : 0;
}

static int unreadable(const char *path, int error, void *data)
{
    /* What is closed to the user was closed to the agent. */
    if (error != -EACCES)
        keep_first_error(data, fail(error, "cannot read the directory %s: %m", path));
    return 0;
}

static void sweep_tree(struct sweeper *sweeper, int fd, const char *path)
{
    struct walk walk = {visit, reach, unreadable, sweeper, .spares_frozen = true};
    if (sweep_file(sweeper, fd, path))
        keep_first_error(sweeper, walk_tree(fd, path, &walk));
}

/* Sweeps what an item names wherever it is now, and what has taken its place. */
static void sweep_item(struct sweeper *sweeper, const struct item *item)
{
    const bool tree = item->kind == ITEM_TREE;
    const bool seen = map_get(&sweeper->seen, inode_key(&item->node));
    if (seen && !tree)
        return;
    AUTO_CLOSE int there = reach(AT_FDCWD, item->path, O_PATH);
    struct node node = {0};
    if (there >= 0)
        node_stat(there, "", &node);
    if (there >= 0 && tree)
        sweep_tree(sweeper, there, item->path);
    else if (there >= 0 && !map_get(&sweeper->seen, inode_key(&node)))
        sweep_file(sweeper, there, item->path);
    if (seen || (there >= 0 && inode_key(&node) == inode_key(&item->node)))
        return;
    AUTO_CLOSE int moved = closed_find_moved(item);
    if (moved == -ENODEV && sweeper->for_good)
        keep_first_error(
            sweeper, fail(moved, "the file system of %s is not mounted (mount it)", item->path));
    if (moved >= 0)
        sweep_tree(sweeper, moved, item->path);
}

/* Or a power cut could undo the sweep, but not the ledger's removal. One file system keeps such
 * changes in order by itself. */
static int sync_trees(const struct ledger *own, const struct ledger_content *content)
{
    struct node ledger, tree;
    if (node_stat(own->fd, "", &ledger) < 0)
        ledger.device = 0;
    for (size_t i = 0; i < content->count; i++) {
        const struct item *item = &content->items[i];
        if (item->kind != ITEM_TREE)
            continue;
        AUTO_FREE char *path =
            S_ISDIR(item->node.mode) ? xstrdup(item->path) : path_parent(item->path);
        AUTO_CLOSE int fd = reach(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
        if (fd >= 0 && node_stat(fd, "", &tree) == 0 && tree.device != ledger.device &&
            syncfs(fd) < 0)
            return fail(errno, "cannot write %s to the disk: %m", path);
    }
    return 0;
}

int sweep(struct keeper *keeper, bool for_good, struct buf *ret_changed)
{
    struct sweeper sweeper = {keeper, for_good, MAP_OF(int64_t), .changed = ret_changed};
    CLEANUP(ledger_content_free) struct ledger_content content = {0};
    TRY(ledger_read(&keeper->ledger, &content));
    ACTING_AS(keeper->who.owner.uid);
    for (size_t i = 0; i < content.count; i++)
        if (content.items[i].kind == ITEM_TREE)
            sweep_item(&sweeper, &content.items[i]);
    for (size_t i = 0; i < keeper->held_count; i++)
        sweep_tree(&sweeper, keeper->held[i], "a moved directory");
    for (size_t i = content.count; i-- > 0;)
        if (content.items[i].kind != ITEM_TREE && content.items[i].node.mode)
            sweep_item(&sweeper, &content.items[i]);
    if (for_good)
        keep_first_error(&sweeper, sync_trees(&keeper->ledger, &content));
    map_clear(&sweeper.seen);
    AUTO_FREE char *message = sweeper.message;
    return sweeper.error ? fail(sweeper.error, "%s", message) : 0;
}
