#include "warden/record/changes.h"

#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"
#include "warden/access/files.h"
#include "warden/grant/grants.h"
#include "warden/grant/loans.h"
#include "warden/look/tracee.h"
#include "warden/record/move.h"
#include "warden/record/outcome.h"
#include "warden/record/tracker.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { BATCH = 32, MOST_BEHIND = 256 };
#define SOON (NANOSECONDS / 2000)
#define LATEST (NANOSECONDS / 10)

enum stage { WAITING, TAKEN, EXAMINED };

struct unsettled {
    struct resolved_name spot, twin; /* spot.node is from before; their places may be gone by now */
    char *other_name;                /* of a file that is open for writing, or NULL */
    bool view;
    uint64_t path_key, inode_key;
    unsigned flags;
    enum tagging tagging;
    uint64_t arriving, made;
    int loan;
    pid_t opener;
    struct flight flight;
    int64_t due, reported, closed;
    _Atomic enum stage stage;

    /* What examining it found; only the thread that took it touches these. */
    int fd;
    int64_t looked;
    struct node now;
    struct buf extra;
    bool over, open;
};

static struct warden *warden;
static struct unsettled **list, *taken[BATCH];
static size_t count, taken_count;
static bool added, agent_is_gone;

void changes_start(struct warden *context)
{
    warden = context;
}

/* Whether the witness will say when the file is closed, so that we need not keep looking. */
static bool is_witnessed(const struct unsettled *change)
{
    return warden->watch & WATCH_WITNESSED && change->view && change->flags & CHANGE_WRITES;
}

static struct resolved_name spot_copy(const struct resolved_name *spot)
{
    struct resolved_name copy = *spot;
    copy.directory = directory_hold(spot->directory);
    copy.path = xstrdup(spot->path);
    copy.name = path_name(copy.path);
    return copy;
}

/* Whether the call shows in the file system already. */
static bool has_landed(const struct unsettled *change)
{
    return change->flags & CHANGE_NAME &&
           node_identity(&change->now) != node_identity(&change->spot.node);
}

static bool is_created(const struct unsettled *change)
{
    return change->flags & CHANGE_CREATES && has_landed(change) && change->now.mode &&
           (change->view || change->now.uid == warden->who.account.uid);
}

/* Makes only system calls, so it needs no lock. The order matters: what is read last is final if
 * the call was over and the file closed before. */
static void examine(struct unsettled *change)
{
    const struct resolved_name *spot = &change->spot;
    change->looked = time_now();
    change->over = flight_is_over(&change->flight);
    if (change->fd < 0) {
        bool surely_regular = change->flags & CHANGE_WRITES && change->over;
        change->now = (struct node){.mode = S_IFREG};
        if (!surely_regular && reach_stat(spot->directory->fd, spot->name, &change->now) < 0)
            change->now = spot->node;
        if (change->now.mode &&
            (change->over || has_landed(change) || !(change->flags & CHANGE_NAME)))
            change->fd = reach_to_examine(spot->directory->fd, spot->name, &change->now);
    }
    if (change->flags & CHANGE_EMPTIES && has_landed(change)) {
        close_at(&change->fd);
        change->now = (struct node){0}; /* What is there by now is another call's. */
    }
    change->open = false;
    if (change->fd < 0) {
        if (change->now.mode && !change->now.inode &&
            reach_stat(spot->directory->fd, spot->name, &change->now) < 0)
            change->now = spot->node;
        return;
    }
    /* No lease while the call is under way: with O_NONBLOCK it would fail on meeting one. */
    change->open = change->flags & CHANGE_WRITES && !agent_is_gone &&
                   (!change->over || file_has_writers(change->fd));
    node_stat(change->fd, "", &change->now);
    /* On overlayfs, which gives no birth time, a lease overlooks a mapping of a closed file. */
    if (!change->open && change->flags & CHANGE_MAPPABLE && !change->now.birth) {
        change->open = tracee_shares_mapping(change->opener, change->now.inode);
        node_stat(change->fd, "", &change->now);
    }
    change->open &= S_ISREG(change->now.mode) && change->now.links > 0;
    if (is_created(change) || node_identity(&change->now) == change->arriving)
        tracker_retag(change->fd, &change->now, TAKE(change->tagging, TAG_LEAVE));
    reach_extra(change->fd, &change->now, &change->extra);
}

bool changes_keep_open(uint64_t inode_key)
{
    for (size_t i = 0; i < count; i++)
        if (list[i]->flags & CHANGE_WRITES && list[i]->inode_key == inode_key)
            return true;
    return false;
}

static bool is_kept_open(const struct unsettled *change)
{
    return !(change->flags & CHANGE_WRITES) && change->now.mode &&
           changes_keep_open(change->inode_key);
}

/* Whether another change will have more to say of the inode. */
static bool is_followed(const struct unsettled *change)
{
    for (size_t i = 0; i < count; i++) {
        const unsigned flags = list[i]->flags;
        if (list[i] != change && list[i]->inode_key == change->inode_key &&
            !(flags & CHANGE_UNTRACKED) && (flags & CHANGE_WRITES || !(flags & CHANGE_NAME)))
            return true;
    }
    return false;
}

static bool take_name(struct unsettled *change, const char *path)
{
    struct resolved_name moved = {0};
    if (locate_path(warden, path, &moved) < 0 || node_identity(&moved.node) != change->inode_key) {
        spot_free(&moved);
        return false;
    }
    spot_free(&change->spot);
    change->spot = moved;
    change->path_key = hash_text(moved.path);
    return true;
}

/* A file that is open for writing can be renamed or removed meanwhile. */
static bool follow_name(struct unsettled *change)
{
    AUTO_FREE char *path = read_link(AT_FDCWD, FD_NAME(change->fd));
    return !path || strcmp(path, change->spot.path) == 0 || take_name(change, path) ||
           (change->other_name && take_name(change, change->other_name));
}

/* If the agent has the file open, this name may outlast the one that it was opened by. */
static void offer_name(const struct unsettled *named)
{
    for (size_t i = 0; i < count; i++) {
        struct unsettled *change = list[i];
        if (change->flags & CHANGE_WRITES && change->inode_key == named->inode_key &&
            change->path_key != named->path_key) {
            free(change->other_name);
            change->other_name = xstrdup(named->spot.path);
        }
    }
}

static void call_in_loan(struct unsettled *change)
{
    struct file file = {change->loan, change->spot.path, {0}};
    /* A chmod may have masked the agent's entry. If any of this fails, the sweep at the end helps.
     */
    if (node_stat(file.fd, "", &file.node) == 0) {
        struct file returned = file;
        returned.node.uid = warden->who.owner.uid;
        if (file.node.links > 0 && !(change->flags & CHANGE_NAME))
            grants_update(warden, zones_at(&warden->zones, file.path), &returned, false);
    }
    loan_return(&change->loan);
}

static void report(struct unsettled *change, bool open)
{
    struct node *now = &change->now;
    const bool created = is_created(change), landed = has_landed(change);
    if (created && !change->view)
        outcome_note_own(&change->spot, now);
    if (change->flags & CHANGE_WRITES && outcome_mark(warden, change->fd, now))
        reach_extra(change->fd, now, &change->extra);
    node_make_plain(change->fd, now, &change->extra);
    change->inode_key = node_identity(now);
    tracker_after(change->spot.path, now, created, open || is_kept_open(change));
    if (is_followed(change))
        tracker_expect_more(now);
    if (landed && change->arriving)
        offer_name(change);
    if (landed)
        change->flags &= ~(unsigned)(CHANGE_NAME | CHANGE_CREATES);
    change->spot.node = *now;
    change->reported = time_steady();
    /* A removal that failed has left the file linked to its saved version. */
    if (change->flags & CHANGE_NAME && !(change->flags & CHANGE_CREATES) && now->links > 1) {
        tracker_unshare(now);
        tracker_drop_link(now);
    }
    if (change->twin.path && (landed || change->flags & CHANGE_TREE)) {
        change->spot.zone = change->twin.zone = zones_at(&warden->zones, change->spot.path);
        if (spot_look(&change->twin) == 0)
            move_note_after(warden, &change->spot, &change->twin, changes_keep_open);
    }
}

static void report_nameless(struct unsettled *change, bool open)
{
    node_make_plain(change->fd, &change->now, &change->extra);
    tracker_after_nameless(&change->now, open || is_followed(change));
    change->spot.node = change->now;
    change->reported = time_steady();
}

/* Whether a name that the call has failed to fill holds a file that was made with no trap. That is
 * for arrivals.h to journal, which follows it until it is closed. */
static bool is_overtaken(const struct unsettled *change)
{
    return warden->watch & WATCH_WITNESSED && change->view && has_landed(change) &&
           !change->spot.node.mode && !(change->flags & CHANGE_WRITES) &&
           S_ISREG(change->now.mode) && node_identity(&change->now) != change->arriving &&
           !tracker_knows_inode(&change->now);
}

/* Journals what was examined, and takes the change off the list if nothing more is to come. */
static void conclude(size_t index, bool report_anyway)
{
    struct unsettled *change = list[index];
    if (is_overtaken(change)) {
        close_at(&change->fd);
        change->now = (struct node){0};
    }
    /* Changes are not concluded in the order of examining. An older look must not have the last
     * word on a file. */
    if (change->fd >= 0 && tracker_heard_since(&change->now, change->looked)) {
        node_stat(change->fd, "", &change->now);
        reach_extra(change->fd, &change->now, &change->extra);
    }
    const bool returned = change->over || (has_landed(change) && !(change->flags & CHANGE_WRITES));
    const bool finished = returned && !change->open;
    const int64_t now = time_steady();
    bool news = has_landed(change) || (returned && !change->reported) ||
                (node_fingerprint(&change->now) != node_fingerprint(&change->spot.node) &&
                 now - change->reported > NANOSECONDS && change->reported);
    if (!(change->flags & CHANGE_UNTRACKED) &&
        (finished || news || (report_anyway && change->fd >= 0))) {
        if (change->reported && change->fd >= 0 && !(change->flags & CHANGE_NAMELESS) &&
            !follow_name(change)) {
            change->flags |= CHANGE_NAMELESS;
            change->path_key = 0;
        }
        if (change->flags & CHANGE_NAMELESS)
            report_nameless(change, !finished);
        else
            report(change, !finished);
    }
    if (returned && change->loan >= 0)
        call_in_loan(change);
    if (change->flags & CHANGE_WAY)
        locate_forget();
    if (!finished) {
        if (!(change->flags & (CHANGE_WRITES | CHANGE_NAMELESS)))
            close_at(&change->fd);
        const bool waits = returned && is_witnessed(change) && now - change->closed > LATEST;
        int64_t pause = waits ? LATEST : (now - change->flight.since) / 8;
        change->due = now + (pause < SOON ? SOON : pause > LATEST ? LATEST : pause);
        change->stage = WAITING;
        return;
    }
    list[index] = list[--count];
    spot_free(&change->spot);
    spot_free(&change->twin);
    close_at(&change->fd);
    buf_free(&change->extra);
    free(change->other_name);
    free(change);
}

/* Brings the journal up to date with one change; with `wait`, once its call has taken effect. */
static void settle(size_t index, bool wait)
{
    struct unsettled *change = list[index];
    while (change->stage == TAKEN)
        sched_yield();
    if (change->stage == WAITING || change->open || !change->over)
        examine(change);
    const bool shows = !change->made; /* when it has taken effect */
    for (unsigned round = 0; wait && !change->over && !(shows && has_landed(change)); round++) {
        if (round < 20)
            sched_yield();
        else
            usleep(100);
        if (!(change->flags & (CHANGE_WRITES | CHANGE_NAMELESS)))
            close_at(&change->fd);
        examine(change);
    }
    conclude(index, true);
}

void changes_add(pid_t thread, const struct resolved_name *spot, struct expected expected)
{
    /* Where the main thread falls behind, the agent must wait. */
    for (size_t i = count; count >= MOST_BEHIND && i-- > 0;)
        if (list[i]->stage == WAITING && !list[i]->reported && !list[i]->flight.thread)
            settle(i, false);
    struct unsettled *change = xcalloc(1, sizeof *change);
    const int64_t now = time_steady();
    *change = (struct unsettled){.spot = spot_copy(spot),
                                 .path_key = hash_text(spot->path),
                                 .inode_key = node_identity(&spot->node),
                                 .flags = expected.flags,
                                 .loan = expected.loan,
                                 .opener = thread,
                                 .flight = {thread, now, 0},
                                 .due = now + SOON,
                                 .fd = -1,
                                 .view = spot->zone->method == METHOD_VIEW};
    if (expected.twin)
        change->twin = spot_copy(expected.twin);
    if (expected.arriving)
        change->arriving = node_identity(expected.arriving);
    if (expected.made)
        change->made = node_identity(expected.made);
    if (expected.arriving || (expected.flags & CHANGE_CREATES && !expected.made))
        change->tagging = tracker_tagging(spot->path, expected.arriving);
    *PUSH(list, count) = change; /* NOLINT(bugprone-sizeof-expression): a list of pointers */
    if (change->made && is_witnessed(change))
        change->due = now + LATEST;
    else
        added = true;
}

void changes_add_nameless(pid_t thread, int fd, const struct node *node)
{
    struct unsettled *change = xcalloc(1, sizeof *change);
    const int64_t now = time_steady();
    *change = (struct unsettled){.spot = {.path = xstrdup("/"), .node = *node},
                                 .inode_key = node_identity(node),
                                 .flags = CHANGE_NAMELESS,
                                 .loan = -1,
                                 .flight = {thread, now, 0},
                                 .due = now + SOON,
                                 .fd = fd};
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): a list of pointers */
    *PUSH(list, count) = change;
    added = true;
}

void changes_wake(void)
{
    added = true;
}

bool changes_were_added(void)
{
    return TAKE(added, false);
}

bool changes_hear_of(const struct node *node, bool closed)
{
    const uint64_t inode_key = node_identity(node);
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        struct unsettled *change = list[i];
        const bool is_begun = change->made == inode_key && !change->reported;
        if (!is_begun && change->inode_key != inode_key)
            continue;
        any = true;
        if (is_begun && change->flight.thread == change->opener)
            change->flight.thread = 0;
        if (closed)
            change->due = change->closed = time_steady();
    }
    return any;
}

void changes_returned(pid_t thread)
{
    for (size_t i = 0; i < count; i++)
        if (list[i]->flight.thread == thread)
            list[i]->flight.thread = 0;
}

static bool holds_file(const struct unsettled *change, const struct statx *file)
{
    if (change->flags & CHANGE_NAMELESS)
        return false;
    struct node named = change->spot.node;
    if (!named.mode && reach_stat(change->spot.directory->fd, change->spot.name, &named) < 0)
        return false;
    return named.inode == (int64_t)file->stx_ino &&
           named.device == (int64_t)makedev(file->stx_dev_major, file->stx_dev_minor);
}

bool changes_extend(pid_t thread, int fd)
{
    struct statx file;
    if (count == 0 || fd < 0 || tracee_stat(thread, fd, "", &file) < 0)
        return false;
    /* Only the latest few are worth a system call. Missing one merely takes the long way. */
    size_t looks = 0;
    for (size_t i = count; i-- > 0;) {
        struct unsettled *change = list[i];
        if (!(change->flags & CHANGE_WRITES) || change->flags & CHANGE_UNTRACKED ||
            change->flight.thread || (!change->spot.node.mode && looks++ >= 8) ||
            !holds_file(change, &file))
            continue;
        while (change->stage == TAKEN)
            sched_yield();
        /* A file of the user's needs a loan for this call, unless the view shows it as the agent's.
         */
        if (file.stx_uid != warden->who.account.uid || change->loan >= 0)
            return false;
        change->flight = (struct flight){thread, time_steady(), 0};
        change->due = change->flight.since + SOON;
        change->stage = WAITING;
        return added = true;
    }
    return false;
}

bool changes_settle_for(const struct resolved_name *spot, unsigned flags)
{
    const uint64_t path_key = spot ? hash_text(spot->path) : 0;
    const uint64_t inode_key = spot ? node_identity(&spot->node) : 0;
    bool any = false;
    for (size_t i = count; i-- > 0;) {
        const struct unsettled *change = list[i];
        bool same =
            spot &&
            (change->path_key == path_key ||
             (inode_key && (change->inode_key == inode_key || change->arriving == inode_key)));
        /* A directory that is removed is empty, so that only what was in it matters. */
        bool on_way = flags & CHANGE_WAY && spot &&
                      (S_ISLNK(spot->node.mode) || path_below(spot->path, change->spot.path));
        if (same || on_way || change->flags & CHANGE_WAY) {
            settle(i, (flags | change->flags) & CHANGE_NAME || change->loan >= 0);
            any = true;
        }
    }
    return any;
}

bool changes_settle_all(void)
{
    for (size_t i = count; i-- > 0;)
        settle(i, true);
    return count > 0;
}

void changes_finish(void)
{
    agent_is_gone = true;
    changes_settle_all();
}

int changes_for_open_files(int (*job)(const struct resolved_name *spot))
{
    for (size_t i = 0; i < count; i++) {
        struct unsettled *change = list[i];
        change->spot.zone = zones_at(&warden->zones, change->spot.path);
        if (change->flags & (CHANGE_UNTRACKED | CHANGE_NAMELESS) || change->fd < 0 ||
            !follow_name(change) || spot_look(&change->spot) < 0)
            continue;
        TRY(job(&change->spot));
    }
    return 0;
}

int64_t changes_take_due(void)
{
    const int64_t now = time_steady();
    int64_t next = -1;
    for (size_t i = 0; i < count; i++) {
        struct unsettled *change = list[i];
        int64_t left = change->due > now ? change->due - now : 0;
        if (left == 0 && change->stage == WAITING && taken_count < BATCH) {
            change->stage = TAKEN;
            taken[taken_count++] = change;
        }
        next = next < 0 || left < next ? left : next;
    }
    return next;
}

bool changes_examine(void)
{
    for (size_t i = 0; i < taken_count; i++) {
        examine(taken[i]);
        taken[i]->stage = EXAMINED; /* The other thread may free it from here on. */
    }
    return TAKE(taken_count, 0) == BATCH;
}

void changes_conclude(void)
{
    for (size_t i = count; i-- > 0;)
        if (list[i]->stage == EXAMINED)
            conclude(i, false);
}
