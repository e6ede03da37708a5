#include "history/version_index.h"

#include <string.h>

void version_index_init(struct version_index *index)
{
    *index = (struct version_index){
        .inodes = MAP_OF(struct inode *), .extras = MAP_OF(const char *), .epoch = 1};
}

void version_index_free(struct version_index *index)
{
    pool_free(&index->pool);
    sums_free(&index->sums);
    map_clear(&index->inodes);
    map_clear(&index->extras);
    free_at(&index->versions);
}

/* A device's number can change at a restart, so it counts only for want of a birth time. Not every
 * entry has a subvolume, so that counts only to tell a twin from the first of its kind. */
static uint64_t key_of_inode(const struct version_index *index, const struct node *node)
{
    const int64_t parts[] = {node->inode, node->birth ? node->birth : node->device,
                             node->mode & S_IFMT};
    const uint64_t key = hash_bytes(0, parts, sizeof parts);
    const struct inode *const *first = node->volume ? map_get(&index->inodes, key) : NULL;
    return first && !same_volume(&(*first)->latest->node, node)
               ? hash_bytes(key, &node->volume, sizeof node->volume)
               : key;
}

struct inode *version_index_inode(const struct version_index *index, const struct node *node)
{
    struct inode *const *slot = map_get(&index->inodes, key_of_inode(index, node));
    return slot ? *slot : NULL;
}

/* Most files have the same xattrs, if any: the tag. */
static const char *share_extra(struct version_index *index, const struct node *node)
{
    if (!node->extra_size)
        return NULL;
    const char **slot = map_put(&index->extras, hash_bytes(0, node->extra, node->extra_size));
    if (!*slot)
        *slot = pool_copy(&index->pool, node->extra, node->extra_size);
    return *slot;
}

static struct version *new_version(struct version_index *index, const struct node *node,
                                   struct inode *inode, const struct version *content)
{
    struct version *version = pool_take(&index->pool, sizeof *version);
    *version = (struct version){*node, inode, .content = content ? content : version};
    version->node.extra = share_extra(index, node);
    return version;
}

static int compare_offsets(const void *key, const void *item)
{
    int64_t wanted = *(const int64_t *)key, offset = (*(const struct version *const *)item)->offset;
    return (wanted > offset) - (wanted < offset);
}

/* The version that a revert's AFTER says it put back, or NULL. */
static const struct version *restored_version(const struct version_index *index,
                                              const struct entry *entry)
{
    if (entry->kind != ENTRY_AFTER || !entry->blob || !index->versions)
        return NULL;
    const struct version *const *found =
        bsearch(&entry->blob, index->versions, index->version_count, sizeof(const struct version *),
                compare_offsets);
    return found ? *found : NULL;
}

/* The content that a file is known to have still, or NULL. Bytes are saved before the agent changes
 * them; so where it was `at_work` and none were saved, a new time is only a new time. */
static const struct version *lasting_content(const struct version_index *index,
                                             const struct inode *inode, const struct node *node,
                                             const struct version *known, bool at_work)
{
    const struct version *latest = inode ? inode->latest : NULL;
    if (!latest)
        return NULL;
    if (!same_inode(&latest->node, node) && known && known->inode == inode)
        latest = known; /* a revert made a copy, and this name has the original */
    bool only_touched =
        at_work && !inode->open_epoch && !index->damaged && latest->node.size == node->size;
    return only_touched || same_stamp(&latest->node, node) ? latest->content : NULL;
}

/* Whether a file that took the place of `known`, or was only touched, holds the same. */
static bool holds_the_same(const struct version_index *index, const struct node *node,
                           const struct version *known)
{
    if (!known || !known->inode || (known->node.mode & S_IFMT) != (node->mode & S_IFMT))
        return false;
    return !S_ISREG(node->mode) || has_digest(known, sums_of_file(&index->sums, node));
}

/* Then it is the same file to us, as after git stash and pop, unless either has other names. */
static bool stands_in_for(const struct version_index *index, const struct node *node,
                          const struct version *known)
{
    return holds_the_same(index, node, known) &&
           (S_ISDIR(node->mode) || (node->links == 1 && known->node.links == 1));
}

static void give_digest(const struct version *version, struct digest digest)
{
    if (S_ISREG(version->node.mode) && !digest_is_known(version->content->digest))
        ((struct version *)version->content)->digest = digest;
}

static const struct version *entry_content(const struct version_index *index,
                                           const struct entry *entry, const struct inode *inode,
                                           const struct version *known, bool busy)
{
    bool agents_result = entry->kind == ENTRY_AFTER && !(entry->flags & ENTRY_UNDO);
    if (agents_result && inode->open_epoch)
        return NULL; /* even with the same stamp: it can set the time back */
    bool at_work =
        agents_result || entry->kind == ENTRY_SAVED || (entry->kind == ENTRY_BEFORE && busy);
    const struct version *lasting = lasting_content(index, inode, &entry->node, known, at_work);
    if (!lasting && entry->kind == ENTRY_BEFORE && holds_the_same(index, &entry->node, known))
        return known->content;
    return lasting;
}

static bool repeats(const struct version *version, const struct node *node)
{
    const struct node *old = &version->node;
    return same_inode(old, node) && same_stamp(old, node) && same_state(old, node) &&
           old->extra_size == node->extra_size && old->uid == node->uid && old->gid == node->gid &&
           old->links >= node->links;
}

static void add_saved(struct version_index *index, const struct version *version, int64_t blob)
{
    struct saved *saved = pool_take(&index->pool, sizeof *saved);
    *saved = (struct saved){version->inode->saved, version, blob, BLOB_UNREAD};
    give_digest(version, sums_of_blob(&index->sums, blob));
    version->inode->saved = saved;
    index->saved_count++;
    if (blob > index->highest_blob)
        index->highest_blob = blob;
}

bool is_new_link(const struct entry *entry)
{
    return entry->kind == ENTRY_AFTER && !S_ISDIR(entry->node.mode) && entry->node.links > 1;
}

static struct inode *entry_inode(struct version_index *index, const struct entry *entry,
                                 const struct version *restored, const struct version *known)
{
    struct inode **slot = map_put(&index->inodes, key_of_inode(index, &entry->node));
    if (restored) {
        *slot = restored->inode;
    } else if (!*slot && entry->kind == ENTRY_BEFORE && stands_in_for(index, &entry->node, known)) {
        *slot = known->inode;
    } else if (!*slot) {
        *slot = pool_take(&index->pool, sizeof **slot);
        (*slot)->began = entry->time;
        bool was_there = entry->kind == ENTRY_BEFORE || is_new_link(entry);
        (*slot)->open_epoch = was_there ? 0 : index->epoch;
    }
    return *slot;
}

const struct version *version_index_add(struct version_index *index, const struct entry *entry,
                                        int64_t offset, const struct version *known, bool busy)
{
    if (!entry->node.mode)
        return &no_file;
    const struct version *restored = restored_version(index, entry);
    struct inode *inode = entry_inode(index, entry, restored, known);
    const struct version *content =
        restored ? restored->content : entry_content(index, entry, inode, known, busy);
    const struct version *version = inode->latest;
    if (!version || !content || version->content != content || !repeats(version, &entry->node)) {
        struct version *added = new_version(index, &entry->node, inode, content);
        added->offset = offset;
        added->fresh = entry->flags & ENTRY_FRESH ||
                       (restored && restored->fresh && same_stamp(&restored->node, &entry->node));
        index->versions =
            array_grow(index->versions, index->version_count, sizeof(const struct version *));
        index->versions[index->version_count++] = added;
        inode->latest = version = added;
    }
    if (entry->kind != ENTRY_SAVED && !digest_is_known(version->content->digest))
        give_digest(version, entry->kind == ENTRY_BEFORE ? sums_of_file(&index->sums, &entry->node)
                                                         : sums_of_result(&index->sums, entry));
    if (entry->kind == ENTRY_BEFORE && inode->open_epoch != index->epoch)
        inode->open_epoch = 0;
    /* Unlike the agent, a revert says whether it is going to write. */
    if (entry->kind == ENTRY_SAVED && (entry->flags & (ENTRY_UNDO | ENTRY_OPEN)) != ENTRY_UNDO)
        inode->open_epoch = index->epoch;
    if (entry->kind == ENTRY_SAVED && entry->flags & ENTRY_EXEMPT)
        inode->exempt = true;
    if (entry->kind == ENTRY_SAVED && entry->blob > 0)
        add_saved(index, version, entry->blob);
    return version;
}

const struct version *version_index_match(struct version_index *index, const struct node *node,
                                          const struct version *known, bool busy)
{
    if (!node->mode)
        return &no_file;
    bool is_known = known && same_inode(&known->node, node);
    if (is_known && same_state(&known->node, node))
        return known;
    struct inode *inode = is_known ? known->inode : version_index_inode(index, node);
    const struct version *content = lasting_content(index, inode, node, known, busy);
    if (!content && !busy && holds_the_same(index, node, known))
        content = known->content;
    if (!inode && stands_in_for(index, node, known))
        inode = known->inode;
    const struct version *version = new_version(index, node, inode, content);
    if (!busy)
        give_digest(version, sums_of_file(&index->sums, node));
    return version;
}
