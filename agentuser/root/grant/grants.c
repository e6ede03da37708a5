#include "root/grant/grants.h"

#include "base/error.h"
#include "base/path.h"
#include "base/reach.h"
#include "root/self/state.h"

#include <fcntl.h>
#include <unistd.h>

enum { MOST_HELD = 4096 };

struct pending {
    struct file file;
    struct verdict verdict;
    struct rights rights;
    int result; /* 1 if its ACL is to be set */
};

int grants_note_tree(struct keeper *keeper, const struct open_zone *zone)
{
    if (ledger_has(&keeper->ledger, ITEM_TREE, zone->path))
        return 0;
    const struct item tree = {ITEM_TREE, zone->path, zone->flags, .node = zone->node};
    ledger_add(&keeper->ledger, tree, zone->fd);
    return ledger_commit(&keeper->ledger, true);
}

/* A sweep takes them in this order, so that a narrower zone goes by its own flags. */
int grants_note_trees(struct keeper *keeper)
{
    for (size_t i = keeper->zones.count; i-- > 0;) {
        const struct open_zone *zone = keeper->zones.item[i];
        if (zone_takes_files(zone) && !zone->dormant)
            TRY(grants_note_tree(keeper, zone));
    }
    return 0;
}

int grants_expose(struct keeper *keeper)
{
    if (keeper->exposed)
        return 0;
    keeper->exposed = true;
    for (size_t i = 0; i < keeper->zones.count; i++) {
        const struct open_zone *zone = keeper->zones.item[i];
        if (zone->kind == ZONE_SCRATCH && !zone->internal)
            ledger_add(&keeper->ledger, (struct item){.kind = ITEM_SCRATCH, .path = zone->path},
                       -1);
    }
    return ledger_commit(&keeper->ledger, true);
}

int grants_open(const struct open_zone *zone, struct file *file)
{
    const char *below = path_is_clean(file->path) ? path_below(zone->path, file->path) : NULL;
    if (!below || zone->internal || zone->kind == ZONE_SCRATCH)
        return -EPERM;
    file->fd = *below ? reach(zone->fd, below, O_PATH) : or_errno(dup(zone->fd));
    TRY(file->fd);
    return node_stat(file->fd, "", &file->node);
}

/* The user could set any ACL on their own file. On another's, the agent gets at most the user's
 * rights, and an entry only where those of "other" differ. */
static int check_subset(const struct identity *who, struct pending *it)
{
    const struct node *node = &it->file.node;
    if (node->uid == who->owner.uid || node->uid == who->account.uid)
        return 0;
    unsigned most = identity_user_may(who, it->file.fd, "", node);
    if (!S_ISDIR(node->mode) && (!S_ISREG(node->mode) || node->links > 1))
        most &= node->mode;
    if (it->verdict.may & ~most)
        return -EPERM;
    if (it->verdict.sticky && !(node->mode & S_ISVTX))
        return -EPERM;
    if (it->verdict.may == (node->mode & MAY_ALL))
        it->verdict.needed = false;
    return 0;
}

static int prepare(struct keeper *keeper, const struct open_zone *zone, const struct record *record,
                   struct pending *it)
{
    int64_t inode;
    int sticky, needed;
    TRY(record_get(record, 0, "sluii", &it->file.path, &inode, &it->verdict.may, &sticky, &needed));
    it->verdict = (struct verdict){it->verdict.may & MAY_ALL, sticky, needed, false};
    if (zones_at(&keeper->zones, it->file.path) != zone)
        return -EPERM;
    const int result = grants_open(zone, &it->file);
    if (result == -ENOENT || result == -ENOTDIR || result == -ELOOP)
        return 0;
    TRY(result);
    if (S_ISLNK(it->file.node.mode))
        return 0;
    if (it->file.node.inode != inode)
        return -ESTALE; /* The verdict was for another file. */
    it->verdict.sticky &= S_ISDIR(it->file.node.mode);
    TRY(check_subset(&keeper->who, it));
    return acl_prepare(keeper, &it->file, it->verdict, &it->rights);
}

/* Where handles are of no use, as on overlayfs, an open directory is the one way to follow a move.
 */
static void hold_directory(struct keeper *keeper, const struct open_zone *zone,
                           const struct file *file)
{
    static struct map done = {.value_size = sizeof(bool)};
    if (!zone_is_shown(zone) || keeper->held_count >= MOST_HELD ||
        (!keeper->basic && (name_to_handle_at(file->fd, "", &(struct file_handle){0}, &(int){0},
                                              AT_EMPTY_PATH) == 0 ||
                            errno != EOPNOTSUPP)))
        return;
    AUTO_FREE char *path = S_ISDIR(file->node.mode) ? xstrdup(file->path) : path_parent(file->path);
    const char *below = path_below(zone->path, path);
    bool *held = map_put(&done, hash_text(path));
    if (!below || TAKE(*held, true))
        return;
    AUTO_CLOSE int fd = path_open(zone->fd, below, O_PATH);
    if (fd >= 0 && fd < sysconf(_SC_OPEN_MAX) / 4)
        *PUSH(keeper->held, keeper->held_count) = TAKE_FD(fd);
}

/* The ledger is on the disk before an ACL is set. But an entry on a file that had no ACL says
 * itself how to undo it, once a sweep finds it. */
static int announce(struct keeper *keeper, const struct open_zone *zone,
                    const struct pending *batch, size_t count)
{
    const bool is_copied = zone->kind == ZONE_READ && zone->method != METHOD_VIEW;
    bool durably = false;
    for (const struct pending *it = batch; it < batch + count; it++) {
        if (it->result <= 0)
            continue;
        if (is_copied || it->verdict.may & MAY_WRITE)
            TRY(grants_note_tree(keeper, zone));
        const struct rights *base = ledger_base(&keeper->ledger, &it->file.node);
        durably |= !base || base->masked || !ledger_has(&keeper->ledger, ITEM_TREE, zone->path);
    }
    return ledger_commit(&keeper->ledger, durably);
}

int grants_set(struct keeper *keeper, const struct open_zone *zone, struct buf *list,
               struct buf *ret_errors)
{
    struct record_reader reader = record_reader(list, false);
    struct record record;
    AUTO_FREE struct pending *batch = NULL;
    size_t count = 0;
    ACTING_AS(keeper->who.owner.uid);
    HOLDING(LOCK_ACLS);
    while (count < GRANT_BATCH && record_next(&reader, &record) > 0) {
        struct pending *it = PUSH(batch, count);
        it->file.fd = -1;
        it->result = prepare(keeper, zone, &record, it);
    }
    const int result = announce(keeper, zone, batch, count);
    for (struct pending *it = batch; it < batch + count; it++) {
        if (result == 0 && it->result > 0) {
            it->result = acl_set(&it->file, &it->rights);
            hold_directory(keeper, zone, &it->file);
        }
        buf_add(ret_errors, &it->result, sizeof it->result);
        close_at(&it->file.fd);
        rights_free(&it->rights);
    }
    return result;
}
