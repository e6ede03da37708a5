#include "warden/grant/grants.h"

#include "base/error.h"
#include "base/map.h"
#include "base/path.h"
#include "base/walk.h"
#include "format/reply.h"
#include "warden/access/files.h"
#include "warden/access/monitor.h"
#include "warden/access/notes.h"
#include "warden/grant/decide.h"
#include "warden/grant/table.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>

enum { MOST_TRIES = 20 };
#define NO_ROOM "no room for an ACL entry on %s (end another context, or free some space)"

/* An entry that is to be set, or brought up to date. */
struct grant {
    char *path;
    unsigned mode;
    int64_t inode;
    uint64_t key;
    struct verdict verdict;
};

struct zone_scan {
    struct warden *warden;
    const struct open_zone *zone;
    bool nested; /* another zone lies below it */
    bool in_use;
    pthread_mutex_t lock; /* for the list and the notes */
    struct grant *due;
    size_t due_count;
    size_t missed; /* rights that could not be added */
};

static struct map granted = {.value_size = sizeof(bool)}; /* by inode_key */

bool grants_cover(const struct node *node)
{
    return granted.count && map_get(&granted, inode_key(node));
}

/* Outside the namespaces there is no view, so such a zone is closed there. */
static enum zone_kind kind_of(const struct open_zone *zone)
{
    return zone->method == METHOD_VIEW ? ZONE_HIDE : zone->kind;
}

/* Whether every change will come to the warden first. */
static bool is_watched(const struct warden *warden)
{
    return warden->watched && !warden->direct;
}

/* sshd refuses keys if the home or .ssh look writable by others. */
static bool is_frail(const struct warden *warden, const char *path)
{
    const char *below = path_below(warden->who.owner.home, path);
    return below && (!*below || path_below(".ssh", below));
}

static struct verdict decide(const struct zone_scan *scan, int dirfd, const char *name,
                             const char *path, const struct node *node)
{
    const struct warden *warden = scan->warden;
    const struct open_zone *zone = scan->zone;
    const bool directory = S_ISDIR(node->mode);
    if (node->uid == warden->who.account.uid)
        return (struct verdict){.may = MAY_ALL};
    if (kind_of(zone) == ZONE_HIDE && directory && zones_shown_below(&warden->zones, path))
        return (struct verdict){
            .may = MAY_EXEC, .needed = (node->mode & MAY_ALL) != MAY_EXEC, .restricts = true};
    return rights_decide(&(struct situation){
        .kind = kind_of(zone),
        .mode = node->mode,
        .user_may = identity_user_may(&warden->who, dirfd, name, node),
        .owned = node->uid == warden->who.owner.uid,
        .linked = !directory && node->links > 1,
        .frail = is_frail(warden, path),
        .unused = is_watched(warden) && !scan->in_use &&
                  !(directory && warden->watch & WATCH_LETS_NEW) &&
                  (zone->dormant || !directory || strcmp(path, zone->path) != 0),
        .pinned = directory && warden->exposed && zones_narrower_below(&warden->zones, path),
        .read_only = !warden->exposed && (zone->kind == ZONE_READ || zone->dormant),
        .gated = zone->method == METHOD_GATE && !warden->exposed,
    });
}

static void add_due(struct zone_scan *scan, const char *path, const struct node *node,
                    struct verdict verdict)
{
    *PUSH(scan->due, scan->due_count) =
        (struct grant){xstrdup(path), node->mode, node->inode, inode_key(node), verdict};
}

static void scan_free(struct zone_scan *scan)
{
    while (scan->due_count > 0)
        free(scan->due[--scan->due_count].path);
    free(scan->due);
}

static int visit(const struct walk_entry *entry, void *data)
{
    struct zone_scan *scan = data;
    struct warden *warden = scan->warden;
    struct node node;
    /* In a dormant zone the gate and the read-only mount cover all but directories. */
    const bool dormant = scan->zone->dormant;
    if ((dormant && entry->type != DT_DIR && entry->type != DT_UNKNOWN && entry->type != DT_SOCK &&
         entry->type != DT_FIFO) ||
        (scan->nested && zones_at(&warden->zones, entry->path) != scan->zone))
        return 0;
    int result = node_stat(entry->dirfd, entry->name, &node);
    if (result < 0)
        return fail(result, "cannot examine %s: %m", entry->path);
    if (!node.mode)
        return 0;
    const struct verdict verdict = decide(scan, entry->dirfd, entry->name, entry->path, &node);
    const bool is_users = node.uid != warden->who.account.uid;
    const bool is_needed = verdict.needed && (!dormant || verdict.restricts);
    /* An earlier grant may be too wide now. */
    const bool is_due = is_users && (is_needed || grants_cover(&node));
    const bool is_named = is_users && !is_watched(warden) && kind_of(scan->zone) == ZONE_WRITE;
    if (is_due || is_named) {
        pthread_mutex_lock(&scan->lock);
        if (is_due)
            add_due(scan, entry->path, &node, verdict);
        if (is_named)
            notes_add(NOTE_NAME, entry->path);
        pthread_mutex_unlock(&scan->lock);
    }
    return S_ISDIR(node.mode) && verdict.may & MAY_EXEC ? WALK_ENTER : 0;
}

static int unreadable(const char *path, int error, void *data)
{
    const struct zone_scan *scan = data;
    /* What the user cannot list there, the agent meets with the rights of any account. */
    if (error == -EACCES && kind_of(scan->zone) == ZONE_HIDE)
        return 0;
    return fail(error, "cannot read the directory %s: %m", path);
}

/* A right that cannot be added is only missed; one that cannot be taken away stops the run. */
static int not_granted(struct zone_scan *scan, const struct grant *file, int error)
{
    const struct verdict verdict = file->verdict;
    const struct open_zone *zone = scan->zone;
    bool top = strcmp(file->path, zone->path) == 0;
    bool only_write = !(file->mode & ~verdict.may & (MAY_READ | MAY_EXEC));
    if (error == -EROFS && only_write)
        return 0;
    if (!verdict.needed || (!verdict.restricts && !top)) {
        scan->missed += verdict.needed;
        return 0;
    }
    const char *kind = zone_kind_name(zone->kind);
    if (error == -EOPNOTSUPP)
        return fail(error, "cannot make %s a %s zone: the file system of %s has no ACLs (try %s)",
                    zone->path, kind, file->path,
                    zone->kind > ZONE_READ ? "--read" : "another place");
    if (error == -ENOSPC || error == -E2BIG)
        return fail(error, "cannot make %s a %s zone: " NO_ROOM, zone->path, kind, file->path);
    return fail(error, "cannot make %s a %s zone: cannot set the ACL of %s: %m", zone->path, kind,
                file->path);
}

/* Gives a result for each: above 0, 0 or -errno. */
static int ask_for(const struct zone_scan *scan, const struct grant *batch, size_t count, int *ret)
{
    AUTO_BUF struct buf list = {0}, results = {0};
    for (const struct grant *it = batch; it < batch + count; it++) {
        record_add(&list, "grant", "sluii", it->path, it->inode, it->verdict.may,
                   it->verdict.sticky, it->verdict.needed);
        map_put(&granted, it->key);
    }
    TRY(ASK("grant", table_number(scan->warden, scan->zone), .list = &list, .answer = &results));
    if (!results.data || results.size != count * sizeof *ret)
        return fail(EBADMSG, "the keeper's answer is malformed");
    memcpy(ret, results.data, results.size);
    return 0;
}

int grants_update(struct warden *warden, const struct open_zone *zone, const struct file *file,
                  bool in_use)
{
    CLEANUP(scan_free) struct zone_scan scan = {.warden = warden, .zone = zone, .in_use = in_use};
    if (!zone || S_ISLNK(file->node.mode) || file->node.uid == warden->who.account.uid)
        return 0;
    const struct verdict verdict = decide(&scan, file->fd, "", file->path, &file->node);
    if (!verdict.needed && !grants_cover(&file->node))
        return 0;
    int result;
    add_due(&scan, file->path, &file->node, verdict);
    TRY(ask_for(&scan, scan.due, 1, &result));
    if (result == -ESTALE)
        return 0; /* It has lost that name. */
    if (result == -ENOSPC || result == -E2BIG)
        return fail(ENOSPC, NO_ROOM, file->path);
    return result < 0 ? fail(result, "cannot set the ACL of %s: %m", file->path) : 0;
}

/* For a name that has got another file since the scan. Gives its result, or fails. */
static int grant_again(const struct zone_scan *scan, struct grant *it, int *ret)
{
    struct node node;
    AUTO_CLOSE int fd = reach(scan->zone->fd, path_below(scan->zone->path, it->path), O_PATH);
    *ret = 0;
    if (fd < 0 || node_stat(fd, "", &node) < 0 || node.uid == scan->warden->who.account.uid)
        return 0;
    *it = (struct grant){it->path, node.mode, node.inode, inode_key(&node),
                         decide(scan, fd, "", it->path, &node)};
    return ask_for(scan, it, 1, ret);
}

static int grant_due(struct zone_scan *scan)
{
    for (size_t done = 0, count; (count = scan->due_count - done) > 0; done += count) {
        int results[GRANT_BATCH];
        count = count < GRANT_BATCH ? count : GRANT_BATCH;
        TRY(ask_for(scan, scan->due + done, count, results));
        for (size_t i = 0; i < count; i++) {
            for (int tries = 0; results[i] == -ESTALE && tries < MOST_TRIES; tries++)
                TRY(grant_again(scan, &scan->due[done + i], &results[i]));
            if (results[i] < 0)
                TRY(not_granted(scan, &scan->due[done + i], results[i]));
        }
    }
    AUTO_FREE char *detail = xprintf("%zu ACL entries", scan->due_count);
    if (scan->due_count)
        monitor_audit("grant", scan->zone->path, detail);
    if (scan->missed)
        notify(scan->warden->connection,
               "the agent lacks some of your rights on %zu names in %s: they take no ACL",
               scan->missed, scan->zone->path);
    return 0;
}

int grants_scan(struct warden *warden, const struct open_zone *zone)
{
    const bool needs_none =
        kind_of(zone) == ZONE_HIDE ? !warden->exposed : zone->kind == ZONE_SCRATCH;
    if (needs_none || zone->fd < 0 || (zone->kind == ZONE_READ && zone->flags & ZONE_PUBLIC))
        return 0;
    CLEANUP(scan_free) struct zone_scan scan = {warden, zone, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < warden->zones.count; i++)
        scan.nested |=
            warden->zones.item[i] != zone && path_below(zone->path, warden->zones.item[i]->path);
    struct node node;
    const int result = node_stat(zone->fd, "", &node);
    if (result < 0)
        return fail(result, "cannot examine %s: %m", zone->path);
    const struct verdict top = decide(&scan, zone->fd, "", zone->path, &node);
    if (node.uid != warden->who.account.uid && (top.needed || grants_cover(&node)))
        add_due(&scan, zone->path, &node, top);
    if (S_ISDIR(node.mode) && top.may & MAY_EXEC)
        TRY(walk_tree(zone->fd, zone->path,
                      &(struct walk){.visit = visit,
                                     .open = reach_plainly,
                                     .unreadable = unreadable,
                                     .data = &scan,
                                     .parallel = true}));
    TRY(notes_flush());
    return grant_due(&scan);
}

int grants_wake(struct warden *warden, struct open_zone *zone)
{
    int woken = 0;
    for (size_t i = 0; i < warden->zones.count; i++) {
        struct open_zone *it = warden->zones.item[i];
        if (!it->dormant || (zone && zone != it))
            continue;
        it->dormant = false;
        int result = grants_scan(warden, it);
        if (result == 0)
            result = ASK("wake", (int64_t)i);
        it->dormant = result < 0;
        TRY(result);
        woken++;
    }
    return woken;
}
