#include "root/grants.h"

#include "base/error.h"
#include "base/path.h"
#include "base/walk.h"
#include "root/acl.h"
#include "root/audit.h"
#include "root/caller.h"
#include "root/loans.h"
#include "root/places.h"
#include "root/reach.h"
#include "root/state.h"
#include "root/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BATCH = 512, MOST_HELD = 4096 };

#define NO_ROOM "no room for an ACL entry on %s (end another context, or free some space)"

struct scan {
    struct live *live;
    const struct place *place;
    bool nested; /* another place lies below it */
    bool in_use;
    pthread_mutex_t lock; /* for the list and the ledger */
    struct strings due;   /* paths that need an entry */
    size_t missed;        /* rights that could not be added */
};

/* Outside the namespaces there is no view, so such a place is closed there. */
static enum zone_kind kind_of(const struct place *place)
{
    return place->view ? ZONE_HIDE : place->kind;
}

/* Whether every change will come to the warden first. */
static bool is_watched(const struct live *live)
{
    return live->warden && !live->direct;
}

static unsigned user_may(const struct live *live, int dirfd, const char *name,
                         const struct node *node)
{
    if (node->uid == live->owner.uid)
        return node->mode >> 6 & MAY_ALL;
    /* glibc would answer by the mode alone where the call is missing. */
    unsigned may = 0;
    for (unsigned bit = MAY_EXEC; bit <= MAY_READ; bit <<= 1)
        if (syscall(SYS_faccessat2, dirfd, name, bit,
                    AT_EACCESS | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0)
            may |= bit;
    return may;
}

/* sshd refuses keys if the home or .ssh look writable by others. */
static bool is_frail(const struct live *live, const char *path)
{
    const char *below = path_below(live->owner.home, path);
    return below && (!*below || path_below(".ssh", below));
}

static struct verdict judge(const struct scan *scan, int dirfd, const char *name, const char *path,
                            const struct node *node)
{
    const struct live *live = scan->live;
    const struct place *place = scan->place;
    const bool directory = S_ISDIR(node->mode);
    if (node->uid == live->account.uid)
        return (struct verdict){.may = MAY_ALL};
    if (kind_of(place) == ZONE_HIDE && directory && leads_to_place(live, path))
        return (struct verdict){
            .may = MAY_EXEC, .needed = (node->mode & MAY_ALL) != MAY_EXEC, .restricts = true};
    return rights_decide(&(struct situation){
        .kind = kind_of(place),
        .mode = node->mode,
        .user_may = user_may(live, dirfd, name, node),
        .owned = node->uid == live->owner.uid,
        .linked = !directory && node->links > 1,
        .frail = is_frail(live, path),
        .unused = is_watched(live) && !scan->in_use &&
                  (place->dormant || !directory || strcmp(path, place->path) != 0),
        .pinned = directory && live->exposed && holds_narrower_place(live, path),
        .read_only = !live->exposed && (place->kind == ZONE_READ || place->dormant),
        .gated = place->gated && !live->exposed,
    });
}

static int visit(const struct walk_entry *entry, void *data)
{
    struct scan *scan = data;
    struct live *live = scan->live;
    struct node node;
    /* In a dormant place the gate and the read-only mount cover all but directories. */
    const bool dormant = scan->place->dormant;
    if ((dormant && entry->type != DT_DIR && entry->type != DT_UNKNOWN && entry->type != DT_SOCK &&
         entry->type != DT_FIFO) ||
        (scan->nested && place_at(live, entry->path) != scan->place))
        return 0;
    int result = node_stat(entry->dirfd, entry->name, &node);
    if (result < 0)
        return fail(result, "cannot examine %s: %m", entry->path);
    if (!node.mode)
        return 0;
    struct verdict verdict = judge(scan, entry->dirfd, entry->name, entry->path, &node);
    verdict.needed &= !dormant || verdict.restricts;
    /* An earlier grant may be too wide now. */
    verdict.needed |= live->ledger.bases.count && ledger_base(&live->ledger, &node);
    bool named =
        !is_watched(live) && kind_of(scan->place) == ZONE_WRITE && node.uid != live->account.uid;
    if (verdict.needed || named) {
        pthread_mutex_lock(&scan->lock);
        if (verdict.needed)
            strings_add(&scan->due, entry->path);
        if (named && !ledger_has(&live->ledger, ITEM_NAME, entry->path))
            ledger_add(&live->ledger, (struct item){.kind = ITEM_NAME, .path = entry->path}, -1);
        pthread_mutex_unlock(&scan->lock);
    }
    return S_ISDIR(node.mode) && verdict.may & MAY_EXEC ? WALK_ENTER : 0;
}

static int unreadable(const char *path, int error, void *data)
{
    const struct scan *scan = data;
    /* What the user cannot list there, the agent meets with the rights of any account. */
    if (error == -EACCES && kind_of(scan->place) == ZONE_HIDE)
        return 0;
    return fail(error, "cannot read the directory %s: %m", path);
}

/* A right that cannot be added is only missed; one that cannot be taken away stops the run. */
static int not_granted(struct scan *scan, const struct file *file, struct verdict verdict,
                       int error)
{
    const struct place *place = scan->place;
    bool top = strcmp(file->path, place->path) == 0;
    bool only_write = !(file->node.mode & ~verdict.may & (MAY_READ | MAY_EXEC));
    if (error == -EROFS && only_write)
        return 0;
    if (!verdict.needed || (!verdict.restricts && !top)) {
        scan->missed += verdict.needed;
        return 0;
    }
    const char *kind = zone_kind_name(place->kind);
    if (error == -EOPNOTSUPP)
        return fail(error, "cannot make %s a %s zone: the file system of %s has no ACLs (try %s)",
                    place->path, kind, file->path,
                    place->kind > ZONE_READ ? "--read" : "another place");
    if (error == -ENOSPC || error == -E2BIG)
        return fail(error, "cannot make %s a %s zone: " NO_ROOM, place->path, kind, file->path);
    return fail(error, "cannot make %s a %s zone: cannot set the ACL of %s: %m", place->path, kind,
                file->path);
}

struct pending {
    struct file file;
    struct verdict verdict;
    struct rights rights;
    bool due;
};

/* The scan saw a name; what counts is the file that a descriptor holds now. */
static int prepare(struct scan *scan, struct pending *it)
{
    struct file *file = &it->file;
    const char *below = path_below(scan->place->path, file->path);
    file->fd = *below ? path_open(scan->place->fd, below, O_PATH) : or_errno(dup(scan->place->fd));
    if (file->fd == -ENOENT || file->fd == -ENOTDIR || file->fd == -ELOOP)
        return 0;
    int result = file->fd < 0 ? file->fd : node_stat(file->fd, "", &file->node);
    if (result < 0)
        return fail(result, "cannot open %s: %m", file->path);
    if (S_ISLNK(file->node.mode) || file->node.uid == scan->live->account.uid)
        return 0;
    it->verdict = judge(scan, file->fd, "", file->path, &file->node);
    result = acl_prepare(scan->live, file, it->verdict, &it->rights);
    it->due = result > 0;
    return result < 0 ? not_granted(scan, file, it->verdict, result) : 0;
}

/* overlayfs has none, unless it is mounted for NFS. */
static bool has_handle(int fd)
{
    struct file_handle empty = {0};
    int mount;
    return name_to_handle_at(fd, "", &empty, &mount, AT_EMPTY_PATH) == 0 || errno != EOPNOTSUPP;
}

/* Where handles are of no use, an open directory is the one way to follow a move. */
static void hold_directory(const struct scan *scan, const struct file *file)
{
    static struct map done = {.value_size = sizeof(bool)};
    struct live *live = scan->live;
    if (!place_is_shown(scan->place) || live->held_count >= MOST_HELD ||
        (!live->basic && has_handle(file->fd)))
        return;
    AUTO_FREE char *path = S_ISDIR(file->node.mode) ? xstrdup(file->path) : path_parent(file->path);
    const char *below = path_below(scan->place->path, path);
    bool *held = map_put(&done, hash_text(path));
    if (!below || TAKE(*held, true))
        return;
    AUTO_CLOSE int fd = path_open(scan->place->fd, below, O_PATH);
    if (fd >= 0 && fd < sysconf(_SC_OPEN_MAX) / 4)
        *PUSH(live->held, live->held_count) = TAKE_FD(fd);
}

/* An entry on a file that had no ACL says itself how to undo it, once a sweep finds it. */
static bool needs_sync(const struct scan *scan, const struct pending *it)
{
    const struct rights *base = ledger_base(&scan->live->ledger, &it->file.node);
    return !base || base->masked || !ledger_has(&scan->live->ledger, ITEM_TREE, scan->place->path);
}

int grants_update(struct live *live, const struct place *place, const struct file *file,
                  bool in_use)
{
    struct scan scan = {.live = live, .place = place, .in_use = in_use};
    if (S_ISLNK(file->node.mode) || file->node.uid == live->account.uid)
        return 0;
    struct pending it = {*file, judge(&scan, file->fd, "", file->path, &file->node), .due = true};
    HOLDING(LOCK_ACLS);
    int result = acl_prepare(live, file, it.verdict, &it.rights);
    AUTO_RIGHTS struct rights rights = it.rights;
    if (result > 0) {
        TRY(ledger_commit(&live->ledger, needs_sync(&scan, &it)));
        result = acl_set(file, &rights);
        hold_directory(&scan, file);
    }
    if (result == -ENOSPC || result == -E2BIG)
        return fail(ENOSPC, NO_ROOM, file->path);
    return result < 0 ? fail(result, "cannot set the ACL of %s: %m", file->path) : 0;
}

static int grant_batch(struct scan *scan, char **paths, size_t count)
{
    struct live *live = scan->live;
    AUTO_FREE struct pending *batch = xcalloc(count, sizeof *batch);
    int result = 0;
    bool any = false;
    HOLDING(LOCK_ACLS);
    for (size_t i = 0; i < count; i++) {
        batch[i].file = (struct file){.fd = -1, .path = paths[i]};
        if (result == 0)
            result = prepare(scan, &batch[i]);
        any |= batch[i].due && needs_sync(scan, &batch[i]);
    }
    if (result == 0)
        result = ledger_commit(&live->ledger, any);
    for (struct pending *it = batch; it < batch + count; it++) {
        int error = result == 0 && it->due ? acl_set(&it->file, &it->rights) : 0;
        if (error < 0)
            result = not_granted(scan, &it->file, it->verdict, error);
        if (it->due)
            hold_directory(scan, &it->file);
        close_at(&it->file.fd);
        rights_free(&it->rights);
    }
    return result;
}

static int scan_place(struct scan *scan)
{
    struct live *live = scan->live;
    const struct place *place = scan->place;
    struct node node = place->node;
    node_stat(place->fd, "", &node);
    struct verdict top = judge(scan, place->fd, "", place->path, &node);
    if (top.needed || ledger_base(&live->ledger, &node))
        strings_add(&scan->due, place->path);
    if (S_ISDIR(place->node.mode) && top.may & MAY_EXEC)
        TRY(walk_tree(place->fd, place->path,
                      &(struct walk){.visit = visit,
                                     .open = reach_plainly,
                                     .unreadable = unreadable,
                                     .data = scan,
                                     .parallel = true}));
    bool swept = kind_of(place) > ZONE_READ || (kind_of(place) == ZONE_READ && scan->due.count);
    if (swept && !place->dormant && !ledger_has(&live->ledger, ITEM_TREE, place->path)) {
        struct item tree = {ITEM_TREE, place->path, place->flags, .node = place->node};
        ledger_add(&live->ledger, tree, place->fd);
        TRY(ledger_commit(&live->ledger, true));
    }
    for (size_t done = 0, total = scan->due.count; done < total; done += BATCH)
        TRY(grant_batch(scan, scan->due.item + done, total - done < BATCH ? total - done : BATCH));
    if (scan->due.count)
        audit(&live->account, "grant", place->path, "%zu ACL entries", scan->due.count);
    if (scan->missed)
        notify(live->connection,
               "the agent lacks some of your rights on %zu names in %s: they "
               "take no ACL",
               scan->missed, place->path);
    return 0;
}

static int grant_place(struct live *live, const struct place *place)
{
    ACTING_AS(live->owner.uid);
    struct scan scan = {.live = live, .place = place, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < live->place_count; i++)
        scan.nested |= live->places[i] != place && path_below(place->path, live->places[i]->path);
    int result = scan_place(&scan);
    strings_free(&scan.due);
    return result;
}

int grants_wake(struct live *live, struct place *place)
{
    int woken = 0;
    for (size_t i = 0; i < live->place_count; i++) {
        struct place *it = live->places[i];
        if (!it->dormant || (place && place != it))
            continue;
        it->dormant = false;
        int result = grant_place(live, it);
        if (result == 0)
            result = tree_set_writable(live, it, true);
        it->dormant = result < 0;
        TRY(result);
        woken++;
    }
    return woken;
}

int grants_make(struct live *live)
{
    /* Narrower zones come first, so that no step opens the way to one that is not closed yet. */
    for (size_t i = live->place_count; i-- > 0;) {
        const struct place *place = live->places[i];
        if (place->internal)
            continue;
        if (kind_of(place) == ZONE_HIDE ? live->exposed : place->kind != ZONE_SCRATCH)
            TRY(grant_place(live, place));
        if (live->exposed && !is_watched(live) && kind_of(place) == ZONE_WRITE &&
            holds_narrower_place(live, place->path))
            TRY(loans_for_siblings(live, place));
        if (live->exposed && place->kind == ZONE_SCRATCH)
            ledger_add(&live->ledger, (struct item){.kind = ITEM_SCRATCH, .path = place->path}, -1);
    }
    return ledger_commit(&live->ledger, live->exposed);
}
