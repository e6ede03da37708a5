#include "warden/guard/trees.h"

#include "base/error.h"
#include "base/path.h"
#include "base/walk.h"
#include "format/reply.h"
#include "warden/access/files.h"
#include "warden/guard/copies.h"
#include "warden/guard/held.h"
#include "warden/record/guarded.h"

#include <fcntl.h>
#include <string.h>

enum { MOST_NAMES = 256, MOST_BYTES = 4 << 20 };

static struct warden *warden;
static struct tree {
    char *path, *copy;
    bool removed, overflows;
} * trees;
static size_t count;

static struct tree *tree_above(const char *path)
{
    for (size_t i = 0; i < count; i++)
        if (path_below(trees[i].path, path))
            return &trees[i];
    return NULL;
}

bool trees_has(const char *path)
{
    const struct tree *tree = tree_above(path);
    return tree && strcmp(tree->path, path) == 0;
}

char *trees_copy_of(const char *path)
{
    const struct tree *tree = tree_above(path);
    return tree ? path_join(tree->copy, path_below(tree->path, path)) : NULL;
}

struct extent {
    int64_t names, bytes;
};

static int measure(const struct walk_entry *entry, void *data)
{
    struct extent *extent = data;
    struct node node;
    if (guards_except(guarded_rules(), entry->name))
        return 0;
    TRY(node_stat(entry->dirfd, entry->name, &node));
    extent->bytes += node.size;
    if (++extent->names > MOST_NAMES || extent->bytes > MOST_BYTES || node.size > SNAPSHOT_LIMIT)
        return -EFBIG;
    return S_ISDIR(node.mode) ? WALK_ENTER : 0;
}

static void add(const struct open_zone *zone)
{
    const struct walk walk = {measure, reach_plainly, .data = &(struct extent){0}};
    /* With `exec` restricted no hook would run from a copy, and git would go on without it. */
    if (warden->plan->exec != EXEC_ALLOW || zones_narrower_below(&warden->zones, zone->path) ||
        zones_shown_below(&warden->zones, zone->path) || walk_tree(zone->fd, zone->path, &walk) < 0)
        return;
    AUTO_FREE char *copy = copies_new_name();
    if (mkdirat(copies_fd(), copy, 0755) == 0)
        *PUSH(trees, count) = (struct tree){xstrdup(zone->path), .copy = TAKE_PTR(copy)};
}

static void drop(size_t index)
{
    for (size_t i = held_files.count; i-- > 0;)
        if (path_below(trees[index].path, held_files.item[i]->path))
            held_forget(held_files.item[i]);
    free(trees[index].path);
    free(trees[index].copy);
    trees[index] = trees[--count];
}

void trees_show(struct warden *context, void (*fill)(void))
{
    warden = context;
    for (size_t i = count; i-- > 0;)
        if (guarded_is_opened(trees[i].path))
            drop(i);
    const size_t known = count;
    for (size_t i = 0; i < warden->zones.count; i++) {
        const struct open_zone *zone = warden->zones.item[i];
        if (zone->flags & ZONE_GUARDED && S_ISDIR(zone->node.mode) && zone->fd >= 0 &&
            !tree_above(zone->path) && copies_can_cover(zone->path))
            add(zone);
    }
    if (count > known)
        fill();
    for (size_t i = count; i-- > 0;) {
        const struct tree *tree = &trees[i];
        const bool is_new = i >= known, can = copies_can_cover(tree->path);
        if (!is_new && (!can || copy_is_shown(tree->copy, tree->path)))
            continue;
        if ((!can || copy_show(tree->copy, tree->path, tree->path) < 0) && is_new)
            drop(i);
    }
}

static int meet(const struct walk_entry *entry, void *data)
{
    struct tree *tree = data;
    struct node node;
    if (guards_except(guarded_rules(), entry->name) || held_find(entry->path) ||
        node_stat(entry->dirfd, entry->name, &node) < 0)
        return 0;
    if (S_ISDIR(node.mode))
        return WALK_ENTER;
    AUTO_FREE char *copy = trees_copy_of(entry->path);
    if (held_add(entry->path, copy))
        return 0;
    if (!TAKE(tree->overflows, true))
        notify(warden->connection, "over %d guarded files: some of the agent's in %s will be lost",
               MOST_HELD, tree->path);
    return -E2BIG;
}

void trees_look(void)
{
    for (struct tree *tree = trees; tree < trees + count; tree++) {
        const struct walk walk = {meet, reach, walk_pass_over, .data = tree};
        AUTO_CLOSE int original = reach(AT_FDCWD, tree->path, O_PATH);
        AUTO_CLOSE int copy = reach(copies_fd(), tree->copy, O_PATH);
        if (original >= 0)
            (void)walk_tree(original, tree->path, &walk);
        if (copy >= 0)
            (void)walk_tree(copy, tree->path, &walk);
    }
}

static int stop_at_name(const struct walk_entry *entry, void *unused)
{
    (void)entry;
    (void)unused;
    return -ENOTEMPTY;
}

int tree_remove(const char *path)
{
    struct tree *tree = tree_above(path);
    if (!tree)
        return -EBUSY;
    AUTO_CLOSE int copy = reach(copies_fd(), tree->copy, O_PATH);
    TRY(copy);
    TRY(walk_tree(copy, path, &(struct walk){stop_at_name, .open = reach}));
    tree->removed = true;
    return 0;
}

int tree_make(const char *path)
{
    struct tree *tree = tree_above(path);
    return tree && TAKE(tree->removed, false) ? 0 : -EEXIST;
}
