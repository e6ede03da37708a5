#include "root/sweep.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/walk.h"
#include "format/journal.h"
#include "root/acl.h"
#include "root/caller.h"
#include "root/places.h"
#include "root/reach.h"
#include "root/reserve.h"
#include "root/warden/warden.h"
#include "xattr-tools/tag.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct sweeper {
    struct live *live;
    enum sweep_depth depth;
    unsigned flags; /* of the zone at hand */
    struct map seen, lent, linked;
    struct buf entries, extra;
    int error;
    char *message;
};

int store_open(struct live *live, const char *path)
{
    ACTING_AS(live->owner.uid);
    struct node node;
    live->store = path_open(AT_FDCWD, path, O_PATH | O_DIRECTORY);
    int result = live->store < 0 ? live->store : node_stat(live->store, "", &node);
    if (result == 0 && (node.uid != live->owner.uid || node.mode & (S_IRWXG | S_IRWXO)))
        return fail(EPERM, "%s is not yours alone (chmod 700 it)", path);
    if (result == 0)
        result = live->journal = journal_open(live->store);
    return result < 0 ? fail(result, "cannot open the journal in %s: %m", path) : 0;
}

static int append(const struct live *live, struct buf *entries)
{
    ACTING_AS(live->owner.uid);
    int result = live->journal < 0 ? 0 : write_all(live->journal, entries->data, entries->size);
    reserve_spend(entries->size);
    buf_cut(entries, 0);
    return result < 0 ? fail(result, "cannot write the journal: %m") : 0;
}

int journal_mark(const struct live *live, unsigned kind, const char *name)
{
    AUTO_BUF struct buf text = {0};
    journal_add(&text, &(struct entry){.kind = ENTRY_MARK, .flags = kind, .path = name});
    return append(live, &text);
}

static void keep_first_error(struct sweeper *sweeper, int error)
{
    if (error < 0 && !sweeper->error) {
        sweeper->error = error;
        sweeper->message = xstrdup(failure());
    }
}

/* Tags a file of the account's, and journals it while its owner still shows whose it is. */
static int claim(struct sweeper *sweeper, const struct file *file)
{
    struct live *live = sweeper->live;
    const bool own = ledger_has(&live->ledger, ITEM_OWN, file->path);
    const bool existed = !own && ledger_has(&live->ledger, ITEM_NAME, file->path);
    if (sweeper->flags & ZONE_UNTRACKED || warden_knows(file->path))
        return 0;
    ACTING_AS(ROOT);
    char tag[UUID_SIZE];
    bool tagged = tag_get(file->fd, tag) == 0 && strcmp(tag, live->account.context) == 0;
    /* A lent file is the user's. But the ledger lists new files as lent too, and if their keeper
     * was killed, the hand-back would look like someone's later change to them. */
    if (map_get(&sweeper->lent, inode_key(&file->node)) && (live->plan || !tagged))
        return 0;
    /* What cannot hold a tag is still in the journal. */
    if (existed && tagged)
        tag_clear(file->fd);
    else if (!existed && !tagged)
        tag_set(file->fd, live->account.context);
    if (sweeper->depth < SWEEP_JOURNAL)
        return 0;
    struct entry entry = {.kind = ENTRY_FOUND,
                          .flags = existed ? ENTRY_EXISTED : 0,
                          .path = file->path,
                          .node = file->node};
    int result = node_read_extra(file->fd, &entry.node, &sweeper->extra);
    if (result == 0)
        result = node_make_plain(live, &entry.node, &sweeper->extra);
    if (result < 0)
        return fail(result, "cannot examine %s: %m", file->path);
    if (!own && !existed && sweeper->depth < SWEEP_END)
        ledger_add(&live->ledger, (struct item){.kind = ITEM_OWN, .path = file->path}, -1);
    journal_add(&sweeper->entries, &entry);
    return append(live, &sweeper->entries);
}

/* A file with several names is handed back under the first, and journaled under each. */
static bool was_agents(struct sweeper *sweeper, const struct node *node)
{
    const bool owned = node->uid == sweeper->live->account.uid;
    if (S_ISDIR(node->mode) || node->links < 2)
        return owned;
    bool *linked = map_put(&sweeper->linked, inode_key(node) ^ (uint64_t)node->device);
    return *linked |= owned;
}

/* A change whose end a killed keeper did not see is judged by the file's ctime. */
static void note_returned(struct sweeper *sweeper, int fd, int64_t changed)
{
    struct entry entry = {ENTRY_FOUND, .flags = ENTRY_NAMELESS | ENTRY_RETURNED, .path = "/",
                          .blob = changed};
    if (node_stat(fd, "", &entry.node) < 0 || !entry.node.mode || entry.node.changed == changed)
        return;
    entry.time = entry.node.changed;
    journal_add(&sweeper->entries, &entry);
}

/* Returns whether it is a directory that was not swept yet. */
static bool sweep_file(struct sweeper *sweeper, int fd, const char *path, bool claimed)
{
    struct live *live = sweeper->live;
    struct file file = {.fd = fd, .path = path};
    int result = node_stat(fd, "", &file.node);
    const bool directory = S_ISDIR(file.node.mode);
    int64_t *seen = map_put(&sweeper->seen, inode_key(&file.node));
    if (directory && *seen == file.node.device + 1)
        return false;
    *seen = file.node.device + 1;
    /* A journal that cannot be written must not keep the user's files from them. */
    if (was_agents(sweeper, &file.node) && claimed && claim(sweeper, &file) < 0)
        notify(live->connection, "%s is not in the journal: %s", path, failure());
    const struct place *place = file.node.uid == live->account.uid ? place_at(live, path) : NULL;
    if (sweeper->depth == SWEEP_FROZEN && claimed && place && zone_is_protected(place->kind))
        *PUSH(live->returned, live->returned_count) =
            (struct returned){xstrdup(path), inode_key(&file.node), file.node.mtime};
    if (result == 0 && sweeper->depth >= SWEEP_FROZEN) {
        const int64_t changed = file.node.changed;
        result = hand_back(live, &file);
        if (result == 0)
            result = acl_take_back(live, &file, sweeper->depth == SWEEP_FROZEN);
        if (!live->plan)
            note_returned(sweeper, fd, changed);
    }
    if (result < 0)
        keep_first_error(sweeper, fail(result, "cannot hand back %s: %m", path));
    return directory;
}

static int visit(const struct walk_entry *entry, void *data)
{
    struct sweeper *sweeper = data;
    struct live *live = sweeper->live;
    AUTO_CLOSE int fd = reach(entry->dirfd, entry->name, O_PATH);
    if (fd < 0 && fd != -ENOENT && fd != -EACCES)
        keep_first_error(sweeper, fail(fd, "cannot open %s: %m", entry->path));
    if (fd < 0)
        return 0;
    struct stat status;
    /* The user's new files must not look like the agent's once it has saved them by rename. */
    if (sweeper->depth < SWEEP_FROZEN && fstat(fd, &status) == 0 &&
        status.st_uid != live->account.uid && !ledger_has(&live->ledger, ITEM_NAME, entry->path))
        ledger_add(&live->ledger, (struct item){.kind = ITEM_NAME, .path = entry->path}, -1);
    return sweep_file(sweeper, fd, entry->path, true) ? WALK_ENTER : 0;
}

static int unreadable(const char *path, int error, void *data)
{
    /* What is closed to the user was closed to the agent. */
    if (error != -EACCES)
        keep_first_error(data, fail(error, "cannot read the directory %s: %m", path));
    return 0;
}

static void sweep_tree(struct sweeper *sweeper, int fd, const char *path, bool claimed)
{
    struct walk walk = {.visit = visit, .open = reach, .unreadable = unreadable, .data = sweeper};
    if (sweep_file(sweeper, fd, path, claimed))
        keep_first_error(sweeper, walk_tree(fd, path, &walk));
}

/* Sweeps what an item names wherever it is now, and what has taken its place. */
static void sweep_item(struct sweeper *sweeper, const struct item *item)
{
    const bool tree = item->kind == ITEM_TREE;
    const bool seen = map_get(&sweeper->seen, inode_key(&item->node));
    if (seen && !tree)
        return;
    sweeper->flags = item->flags;
    AUTO_CLOSE int there = reach(AT_FDCWD, item->path, O_PATH);
    struct node node = {0};
    if (there >= 0)
        node_stat(there, "", &node);
    if (there >= 0 && tree)
        sweep_tree(sweeper, there, item->path, true);
    else if (there >= 0 && !map_get(&sweeper->seen, inode_key(&node)))
        sweep_file(sweeper, there, item->path, false);
    if (seen || (there >= 0 && inode_key(&node) == inode_key(&item->node)))
        return;
    AUTO_CLOSE int moved = reach_moved(item);
    if (moved == -ENODEV && sweeper->depth == SWEEP_END)
        keep_first_error(
            sweeper, fail(moved, "the file system of %s is not mounted (mount it)", item->path));
    if (moved >= 0) {
        sweeper->flags |= tree ? 0 : ZONE_UNTRACKED;
        sweep_tree(sweeper, moved, item->path, tree);
    }
}

/* An earlier entry said that the context has this file. */
static void journal_if_gone(struct sweeper *sweeper, const char *path)
{
    AUTO_CLOSE int fd = reach(AT_FDCWD, path, O_PATH);
    if (fd == -ENOENT || fd == -ENOTDIR)
        journal_add(&sweeper->entries, &(struct entry){.kind = ENTRY_FOUND, .path = path});
}

/* Or a power cut could undo the sweep, but not the ledger's removal. One file system keeps such
 * changes in order by itself. */
static int sync_trees(const struct live *live, const struct ledger_content *content)
{
    struct node ledger, tree;
    if (node_stat(live->ledger.fd, "", &ledger) < 0)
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

int sweep(struct live *live, const struct ledger_content *content, enum sweep_depth depth)
{
    struct sweeper sweeper = {.live = live,
                              .depth = depth,
                              .seen = MAP_OF(int64_t),
                              .lent = MAP_OF(bool),
                              .linked = MAP_OF(bool)};
    ACTING_AS(live->owner.uid);
    reach_owners(live->owner.uid, live->account.uid);
    for (size_t i = 0; i < content->count; i++)
        if (content->items[i].kind == ITEM_LENT)
            map_put(&sweeper.lent, inode_key(&content->items[i].node));
    /* Narrower zones were granted first, and go first with their own flags. */
    for (size_t i = 0; i < content->count; i++)
        if (content->items[i].kind == ITEM_TREE)
            sweep_item(&sweeper, &content->items[i]);
    sweeper.flags = ZONE_UNTRACKED;
    for (size_t i = 0; depth >= SWEEP_FROZEN && i < live->held_count; i++)
        sweep_tree(&sweeper, live->held[i], "a moved directory", false);
    for (size_t i = content->count; depth >= SWEEP_JOURNAL && i-- > 0;) {
        const struct item *item = &content->items[i];
        if (depth >= SWEEP_FROZEN && item->kind != ITEM_TREE && item->node.mode)
            sweep_item(&sweeper, item);
        if (item->kind == ITEM_OWN)
            journal_if_gone(&sweeper, item->path);
    }
    if (append(live, &sweeper.entries) < 0)
        notify(live->connection, "%s", failure());
    keep_first_error(&sweeper, ledger_commit(&live->ledger, false));
    if (depth == SWEEP_END)
        keep_first_error(&sweeper, sync_trees(live, content));
    map_clear(&sweeper.seen);
    map_clear(&sweeper.lent);
    map_clear(&sweeper.linked);
    buf_free(&sweeper.entries);
    buf_free(&sweeper.extra);
    AUTO_FREE char *message = sweeper.message;
    return sweeper.error ? fail(sweeper.error, "%s", message) : 0;
}

int sweep_live(struct live *live, enum sweep_depth depth)
{
    CLEANUP(ledger_content_free) struct ledger_content content = {0};
    TRY(ledger_read(&live->ledger, &content));
    return sweep(live, &content, depth);
}
