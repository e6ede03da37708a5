#include "warden/record/claim.h"

#include "base/error.h"
#include "base/map.h"
#include "base/walk.h"
#include "format/reply.h"
#include "warden/access/files.h"
#include "warden/access/monitor.h"
#include "warden/access/notes.h"
#include "warden/record/log.h"
#include "warden/record/tracker.h"
#include "xattr-tools/tag.h"

#include <fcntl.h>

enum { FLUSH_EVERY = 256 };

/* A line of the ledger: see agentuser-state(5). */
struct line {
    const char *path;
    unsigned flags;
    struct node node;
};

struct claimer {
    struct warden *warden;
    enum claim_depth depth;
    struct holdings *holdings;
    struct buf ledger, extra;
    struct line *trees;
    size_t tree_count;
    struct strings own;
    struct map lent, seen;
    unsigned flags; /* of the zone at hand */
    size_t added;
};

static void claimer_free(struct claimer *claimer)
{
    buf_free(&claimer->ledger);
    buf_free(&claimer->extra);
    free(claimer->trees);
    strings_free(&claimer->own);
    map_clear(&claimer->lent);
    map_clear(&claimer->seen);
}

bool claims_are_due(const struct warden *warden)
{
    /* A zone that came later may have no view just because the witness cannot cover it. */
    const unsigned suited = watch_choose(&warden->zones, true, true);
    return !warden->watched || warden->direct || warden->watch & ~suited & WATCH_LETS_NEW;
}

void holdings_free(struct holdings *holdings)
{
    while (holdings->count > 0)
        free(holdings->item[--holdings->count].path);
    free_at(&holdings->item);
}

static int read_ledger(struct claimer *claimer)
{
    TRY(ASK("ledger", .answer = &claimer->ledger));
    struct record_reader reader = record_reader(&claimer->ledger, true);
    struct record record;
    for (int got; (got = record_next(&reader, &record)) != 0;) {
        struct line line = {0};
        if (got < 0 || record_get(&record, 0, "su", &line.path, &line.flags) < 0)
            continue;
        record_get(&record, 2, "ull", &line.node.mode, &line.node.inode, &line.node.birth);
        if (record_is(&record, "tree")) {
            *PUSH(claimer->trees, claimer->tree_count) = line;
        } else if (record_is(&record, "lent")) {
            map_put(&claimer->lent, inode_key(&line.node));
        } else if (record_is(&record, "name")) {
            notes_recall(NOTE_NAME, line.path);
        } else if (record_is(&record, "own")) {
            notes_recall(NOTE_OWN, line.path);
            strings_add(&claimer->own, line.path);
        }
    }
    return 0;
}

/* Tags a file of the account's, and journals it while its owner still shows whose it is. */
static int claim(struct claimer *claimer, struct file *file)
{
    const struct warden *warden = claimer->warden;
    const bool own = notes_have(NOTE_OWN, file->path);
    const bool existed = !own && notes_have(NOTE_NAME, file->path);
    if (claimer->flags & ZONE_UNTRACKED || tracker_knows(file->path))
        return 0;
    TRY(reach_extra(file->fd, &file->node, &claimer->extra));
    const bool tagged = node_has_own_tag(&file->node);
    /* A lent file is the user's. But the ledger lists new files as lent too, and if their warden
     * was killed, the hand-back would look like someone's later change to them. */
    if (map_get(&claimer->lent, inode_key(&file->node)) && (warden->plan || !tagged))
        return 0;
    /* What cannot hold a tag is still in the journal. */
    if (existed == tagged)
        file_label(file->fd, &file->node, TAG_XATTR, existed ? "" : warden->who.account.context);
    if (claimer->depth < CLAIM_JOURNAL)
        return 0;
    if (existed == tagged)
        TRY(reach_extra(file->fd, &file->node, &claimer->extra));
    TRY(node_make_plain(file->fd, &file->node, &claimer->extra));
    if (!own && !existed && claimer->depth < CLAIM_END)
        notes_add(NOTE_OWN, file->path);
    log_add(&(struct entry){ENTRY_FOUND, .flags = existed ? ENTRY_EXISTED : 0, .path = file->path,
                            .node = file->node});
    return ++claimer->added % FLUSH_EVERY ? 0 : log_flush();
}

/* Returns whether it is a directory that was not gone through yet. */
static bool take_file(struct claimer *claimer, int dirfd, const char *name, const char *path)
{
    const struct warden *warden = claimer->warden;
    struct file file = {-1, path, {0}};
    if (reach_stat(dirfd, name, &file.node) < 0 || !file.node.mode)
        return false;
    const bool directory = S_ISDIR(file.node.mode);
    if (directory && TAKE(*(bool *)map_put(&claimer->seen, node_identity(&file.node)), true))
        return false;
    if (file.node.uid != warden->who.account.uid) {
        /* The user's new files must not look like the agent's once it has saved them by rename. */
        if (claimer->depth < CLAIM_RETURN)
            notes_add(NOTE_NAME, path);
        return directory;
    }
    const struct open_zone *zone = zones_at(&warden->zones, path);
    if (claimer->holdings && zone && zone_is_protected(zone->kind))
        *PUSH(claimer->holdings->item, claimer->holdings->count) =
            (struct holding){xstrdup(path), inode_key(&file.node), file.node.mtime};
    AUTO_CLOSE int fd =
        *name ? reach_step(dirfd, name) : or_errno(fcntl(dirfd, F_DUPFD_CLOEXEC, 0));
    file.fd = fd;
    const int result = fd < 0 ? fd : claim(claimer, &file);
    if (result < 0 && result != -ENOENT) {
        fail_with(result, "%m");
        notify(warden->connection, "%s is not in the journal: %s", path, failure());
    }
    return directory;
}

static int visit(const struct walk_entry *entry, void *claimer)
{
    return take_file(claimer, entry->dirfd, entry->name, entry->path) ? WALK_ENTER : 0;
}

static int unreadable(const char *path, int error, void *data)
{
    (void)data;
    /* What is closed to the user was closed to the agent. */
    return error == -EACCES ? 0 : fail(error, "cannot read the directory %s: %m", path);
}

static int take_top(struct claimer *claimer, int fd, const char *path)
{
    const struct walk walk = {.spares_frozen = true,
                              .visit = visit,
                              .open = reach,
                              .unreadable = unreadable,
                              .data = claimer};
    return fd >= 0 && take_file(claimer, fd, "", path) ? walk_tree(fd, path, &walk) : 0;
}

/* Goes through a tree wherever it is now, and through what has taken its place. */
static int take_tree(struct claimer *claimer, const struct line *tree)
{
    struct node node = {0};
    claimer->flags = tree->flags;
    AUTO_CLOSE int there = reach(AT_FDCWD, tree->path, O_PATH);
    TRY(take_top(claimer, there, tree->path));
    if (there >= 0 && node_stat(there, "", &node) == 0 &&
        inode_key(&node) == inode_key(&tree->node))
        return 0;
    AUTO_CLOSE int moved = ASK_TO_OPEN("moved", tree->node.inode);
    return take_top(claimer, moved, tree->path);
}

int claim_files(struct warden *warden, enum claim_depth depth, struct holdings *ret)
{
    CLEANUP(claimer_free)
    struct claimer claimer = {warden, depth, ret, .lent = MAP_OF(bool), .seen = MAP_OF(bool)};
    (void)notes_flush(); /* The last flush tells of a failure. */
    TRY(read_ledger(&claimer));
    /* Narrower zones come first there, and so go by their own flags. */
    AUTO_FREE char *cause = NULL;
    for (size_t i = 0; i < claimer.tree_count; i++)
        if (take_tree(&claimer, &claimer.trees[i]) < 0 && !cause)
            cause = xstrdup(failure());
    /* An earlier entry said that the context has these. */
    for (size_t i = claimer.own.count; depth >= CLAIM_JOURNAL && i-- > 0;) {
        AUTO_CLOSE int fd = reach(AT_FDCWD, claimer.own.item[i], O_PATH);
        if (fd == -ENOENT || fd == -ENOTDIR)
            log_add(&(struct entry){.kind = ENTRY_FOUND, .path = claimer.own.item[i]});
    }
    if (log_flush() < 0)
        notify(warden->connection, "%s", failure());
    return cause ? fail(EIO, "%s", cause) : 0;
}

/* A change whose end a killed warden did not see is judged by the file's ctime. */
static void note_returned(struct buf *list)
{
    struct record_reader reader = record_reader(list, false);
    struct record record;
    while (record_next(&reader, &record) > 0) {
        struct entry entry = {ENTRY_FOUND, .flags = ENTRY_NAMELESS | ENTRY_RETURNED, .path = "/"};
        struct node *node = &entry.node;
        if (record_get(&record, 0, "ulllll", &node->mode, &node->device, &node->inode, &node->birth,
                       &entry.blob, &entry.time) == 0)
            log_add(&entry);
    }
}

int claim_and_return(struct warden *warden, enum claim_depth depth, struct holdings *ret)
{
    AUTO_BUF struct buf changed = {0};
    const int result = claim_files(warden, depth, ret);
    if (result < 0 && (depth < CLAIM_END || warden->plan))
        return result; /* At the end, the next warden tries once more. */
    TRY(ASK("hand-back", !warden->plan, .answer = &changed));
    note_returned(&changed);
    return 0;
}
