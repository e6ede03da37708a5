#include "history/excerpt.h"

#include "history/scan.h"

#include <string.h>

struct excerpt_line {
    int64_t offset;
    size_t kin;
    bool changes;
};

static size_t root_of(struct excerpts *excerpts, size_t kin)
{
    while (excerpts->kin[kin] != kin)
        kin = excerpts->kin[kin] = excerpts->kin[excerpts->kin[kin]];
    return kin;
}

/* Joins all that has the key with `kin`; or with none yet, if that is 0. */
static size_t join(struct excerpts *excerpts, size_t kin, uint64_t key)
{
    size_t *known = map_put(&excerpts->keys, key);
    if (!*known && !kin) {
        kin = excerpts->kin_count;
        *PUSH(excerpts->kin, excerpts->kin_count) = kin;
    }
    if (!*known)
        *known = kin;
    const size_t root = root_of(excerpts, *known);
    if (kin)
        excerpts->kin[root_of(excerpts, kin)] = root;
    return root;
}

static void take_entry(const struct entry *entry, int64_t offset, void *data)
{
    struct excerpts *excerpts = data;
    const struct node *node = &entry->node;
    const int64_t inode[] = {node->inode, node->birth ? node->birth : node->device};
    size_t kin = 0;
    if (entry->kind != ENTRY_MARK)
        kin = join(excerpts, 0, hash_bytes(0, entry->path, strlen(entry->path)));
    if (kin && entry->flags & ENTRY_MOVED && node->extra)
        join(excerpts, kin, hash_bytes(0, node->extra, node->extra_size));
    else if (kin && entry->kind != ENTRY_KEEP && node->mode)
        join(excerpts, kin, hash_bytes(0, inode, sizeof inode));
    *PUSH(excerpts->lines, excerpts->line_count) =
        (struct excerpt_line){offset, kin, !(entry->flags & ENTRY_PARENT)};
}

int excerpts_load(const char *store, struct excerpts *ret)
{
    *ret = (struct excerpts){.keys = MAP_OF(size_t)};
    *PUSH(ret->kin, ret->kin_count) = 0;
    return scan_journal(store, &(struct scan){take_entry, .data = ret});
}

void excerpts_free(struct excerpts *excerpts)
{
    free(excerpts->lines);
    free(excerpts->kin);
    map_clear(&excerpts->keys);
}

int64_t *excerpts_choose(struct excerpts *excerpts, struct scope scope)
{
    const struct excerpt_line *end = excerpts->lines + excerpts->line_count;
    AUTO_FREE bool *wanted = xcalloc(excerpts->kin_count, sizeof *wanted);
    int64_t *offsets = NULL;
    size_t count = 0;
    wanted[0] = true;
    for (const struct excerpt_line *it = excerpts->lines; it < end; it++)
        if (it->changes && it->offset >= scope.since && (!scope.until || it->offset < scope.until))
            wanted[root_of(excerpts, it->kin)] = true;
    for (const struct excerpt_line *it = excerpts->lines; it < end; it++)
        if (wanted[root_of(excerpts, it->kin)])
            *PUSH(offsets, count) = it->offset;
    *PUSH(offsets, count) = -1;
    return offsets;
}
