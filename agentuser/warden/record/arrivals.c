#include "warden/record/arrivals.h"

#include "base/error.h"
#include "base/map.h"
#include "base/text.h"
#include "base/walk.h"
#include "format/reply.h"
#include "format/written.h"
#include "warden/access/files.h"
#include "warden/access/monitor.h"
#include "warden/look/holders.h"
#include "warden/record/changes.h"
#include "warden/record/log.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

/* Within this time an open that has made its file has also got its descriptor. */
#define OPENING (NANOSECONDS / 10)

static struct warden *warden;
static int bell = -1;
static int64_t since; /* no file of the agent's is older */

static pthread_mutex_t fetching = PTHREAD_MUTEX_INITIALIZER; /* covers `fetched` */
static struct buf fetched;
static struct map astray = {.value_size = sizeof(bool)}; /* by node_identity */

int arrivals_start(struct warden *context)
{
    warden = context;
    if (!(warden->watch & WATCH_WITNESSED))
        return 0;
    /* We know nothing of what a killed warden has journaled, but that is older than its last line.
     */
    struct node journal;
    TRY(node_stat(warden->store, JOURNAL_NAME, &journal));
    since = warden->plan ? time_of_files() : journal.mtime;
    bell = ASK_TO_OPEN("bell");
    return bell < 0 ? bell : 0;
}

int arrivals_bell(void)
{
    return bell;
}

static bool is_stranger(const struct node *node)
{
    const int64_t now = time_of_files();
    since = now < since ? now : since; /* The clock can be set back. */
    return S_ISREG(node->mode) && node->birth >= since && !tracker_knows_inode(node);
}

enum news arrivals_fetch(void)
{
    AUTO_BUF struct buf news = {0};
    pthread_mutex_lock(&fetching);
    const bool rings = poll(&(struct pollfd){bell, POLLIN, 0}, 1, 0) > 0;
    const bool more = rings && ASK("written", .answer = &news) > 0;
    buf_add(&fetched, news.data, news.size);
    pthread_mutex_unlock(&fetching);
    return more ? NEWS_MORE : rings ? NEWS_SOME : NEWS_NONE;
}

static void adopt(const struct resolved_name *spot)
{
    struct resolved_name empty = *spot;
    /* A trapped call may have made it. */
    changes_settle_for(spot, CHANGE_NAME);
    if (!spot_is_tracked(spot) || tracker_knows_inode(&spot->node))
        return;
    empty.node = (struct node){0};
    (void)log_check_room(); /* It is too late to refuse. */
    if (tracker_parent(spot->directory, &spot->node) < 0 || tracker_before(&empty, false) < 0)
        notify(warden->connection, "%s is not in the journal: %s", spot->path, failure());
    tracker_made(&spot->node);
    changes_add(0, &empty,
                (struct expected){CHANGE_NAME | CHANGE_CREATES | CHANGE_WRITES, .loan = -1});
}

/* `near` is the directory of the file before, or NULL. */
static void take_file(const char *path, const struct node *node, struct directory **near)
{
    const struct open_zone *zone = *path ? zones_at(&warden->zones, path) : NULL;
    if (!is_stranger(node) || (*path && (!zone_is_shown(zone) || zone->flags & ZONE_UNTRACKED)))
        return;
    AUTO_SPOT struct resolved_name spot = {0};
    changes_settle_for(NULL, 0);
    if (*path && locate_near(warden, *near, path, &spot) == 0 &&
        node_identity(&spot.node) == node_identity(node)) {
        directory_release(near);
        *near = directory_hold(spot.directory);
        adopt(&spot);
    } else if (!tracker_knows_inode(node)) {
        map_put(&astray, node_identity(node));
    }
}

static void take_if_astray(const char *path, const struct node *node)
{
    CLEANUP(directory_release) struct directory *near = NULL;
    if (map_get(&astray, node_identity(node)))
        take_file(path, node, &near);
}

static void take_all(struct buf *news)
{
    struct record_reader reader = record_reader(news, false);
    struct record record;
    struct node node;
    const char *path;
    CLEANUP(directory_release) struct directory *near = NULL;
    while (record_next(&reader, &record) > 0)
        if (written_get(&record, &path, &node) == 0)
            take_file(path, &node, &near);
}

void arrivals_take(void)
{
    pthread_mutex_lock(&fetching);
    AUTO_BUF struct buf news = TAKE(fetched, (struct buf){0});
    pthread_mutex_unlock(&fetching);
    take_all(&news);
}

static void drain(void)
{
    for (bool more = true; more; arrivals_take())
        more = arrivals_fetch() == NEWS_MORE;
}

static void take_open_files(void)
{
    AUTO_BUF struct buf news = {0};
    holders_list(warden, is_stranger, &news);
    take_all(&news);
}

static bool has_writers(const struct resolved_name *spot)
{
    AUTO_CLOSE int fd = reach_to_examine(spot->directory->fd, spot->name, &spot->node);
    return fd >= 0 && file_has_writers(fd);
}

/* The kernel queues the news of a close before the file loses its writer. So whatever the agent has
 * opened is among its descriptors, or else, by the time that we have looked there, in the queue. */
static bool find_out(const struct resolved_name *spot)
{
    drain();
    if (is_stranger(&spot->node) && has_writers(spot))
        take_open_files();
    if (is_stranger(&spot->node))
        drain();
    take_if_astray(spot->path, &spot->node);
    return !is_stranger(&spot->node);
}

static bool may_be_opening(const struct node *node)
{
    const int64_t age = time_now() - node->birth;
    return node->size == 0 && node->changed == node->birth && age >= 0 && age < OPENING;
}

void arrivals_check(const struct resolved_name *spot)
{
    if (bell < 0 || !spot_is_tracked(spot))
        return;
    /* A directory's old time is to be noted by the first change in it. */
    if (!tracker_has_noted(spot->directory->path) || S_ISDIR(spot->node.mode))
        drain();
    if (!is_stranger(&spot->node))
        return;
    while (!find_out(spot) && may_be_opening(&spot->node))
        usleep(1000);
}

static int visit(const struct walk_entry *entry, void *unused)
{
    struct node node;
    (void)unused;
    if (reach_stat(entry->dirfd, entry->name, &node) < 0)
        return 0;
    take_if_astray(entry->path, &node);
    return S_ISDIR(node.mode) ? WALK_ENTER : 0;
}

static void search(void)
{
    const struct walk walk = {.visit = visit, .open = reach, .unreadable = walk_pass_over};
    for (size_t i = 0; astray.count && i < warden->zones.count; i++) {
        const struct open_zone *zone = warden->zones.item[i];
        if (zone_takes_changes(zone) && !(zone->flags & ZONE_UNTRACKED) && S_ISDIR(zone->node.mode))
            walk_tree(zone->fd, zone->path, &walk);
    }
    map_clear(&astray);
}

void arrivals_sync(bool open_too)
{
    if (bell < 0)
        return;
    if (open_too)
        take_open_files();
    drain();
    search();
}

void arrivals_tick(void)
{
    static int64_t next;
    const int64_t now = time_steady();
    if (!astray.count || now < next)
        return;
    search();
    next = now + 20 * (time_steady() - now);
}
