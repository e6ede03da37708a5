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
#include "warden/record/outcome.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

/* Within this time an open that has made its file has also got its descriptor. */
#define OPENING (NANOSECONDS / 10)

static struct warden *warden;
static bool (*diverts)(const struct resolved_name *spot);
static int bell = -1;
static int64_t since; /* no file of the agent's is older */

static pthread_mutex_t fetching = PTHREAD_MUTEX_INITIALIZER; /* covers `fetched` */
static struct buf fetched;
static struct directory *near;                           /* that of the file before, or NULL */
static struct map astray = {.value_size = sizeof(bool)}; /* by node_identity */

int arrivals_start(struct warden *context, bool (*divert)(const struct resolved_name *spot))
{
    diverts = divert;
    warden = context;
    if (!(warden->watch & WATCH_WITNESSED))
        return 0;
    /* We know nothing of what a killed warden has journaled, but that is older than its last line.
     */
    since = warden->plan ? time_of_files() : log_time_found();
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

static void note_arrival(const struct resolved_name *spot, struct resolved_name *ret_empty)
{
    *ret_empty = *spot;
    ret_empty->node = (struct node){0};
    (void)log_check_room(); /* It is too late to refuse. */
    if (tracker_parent(spot->directory, &spot->node) < 0 || tracker_before(ret_empty, false) < 0)
        notify(warden->connection, "%s is not in the journal: %s", spot->path, failure());
    tracker_made(&spot->node);
}

/* `fd` is the file. Any other open for writing would have been trapped, so a closed one is done. */
static void adopt(struct resolved_name *spot, int fd, bool closed)
{
    struct resolved_name empty;
    /* A trapped call may have made it. */
    if ((changes_settle_for(spot, CHANGE_NAME) && tracker_knows_inode(&spot->node)) ||
        diverts(spot))
        return;
    note_arrival(spot, &empty);
    if (closed)
        outcome_of_making(warden, spot, fd);
    else
        changes_add(0, &empty,
                    (struct expected){CHANGE_NAME | CHANGE_CREATES | CHANGE_WRITES, .loan = -1});
}

static void take_file(const struct written *file)
{
    struct open_zone *zone = *file->path ? zones_at(&warden->zones, file->path) : NULL;
    if (changes_hear_of(&file->node, file->closed) || !is_stranger(&file->node) ||
        (*file->path && (!zone || !zone_is_shown(zone) || zone->flags & ZONE_UNTRACKED)))
        return;
    changes_settle_for(NULL, 0);
    AUTO_SPOT struct resolved_name spot = {0};
    if (*file->path)
        locate_near(warden, &near, file->path, &spot);
    AUTO_CLOSE int fd =
        spot.zone ? reach_to_examine(spot.directory->fd, spot.name, &file->node) : -1;
    if (tracker_knows_inode(&file->node))
        return;
    if (fd >= 0 && node_stat(fd, "", &spot.node) == 0 &&
        node_identity(&spot.node) == node_identity(&file->node))
        adopt(&spot, fd, file->closed);
    else
        map_put(&astray, node_identity(&file->node));
}

static void take_if_astray(const char *path, const struct node *node)
{
    if (map_get(&astray, node_identity(node)))
        take_file(&(struct written){path, *node, false});
    directory_release(&near);
}

bool arrivals_take_one(void)
{
    static struct buf taken;
    static struct record_reader reader;
    struct record record;
    struct written file;
    if (reader.next == reader.end) {
        directory_release(&near);
        buf_free(&taken);
        pthread_mutex_lock(&fetching);
        taken = TAKE(fetched, (struct buf){0});
        pthread_mutex_unlock(&fetching);
        reader = record_reader(&taken, false);
    }
    const int got = record_next(&reader, &record);
    if (got > 0 && written_get(&record, &file) == 0)
        take_file(&file);
    return got != 0;
}

/* Returns whether there was any news. */
static bool drain(void)
{
    bool any = false;
    for (bool more = true; more;) {
        more = arrivals_fetch() == NEWS_MORE;
        while (arrivals_take_one())
            any = true;
    }
    return any;
}

static void fetch_open_files(void)
{
    pthread_mutex_lock(&fetching);
    holders_list(warden, is_stranger, &fetched);
    pthread_mutex_unlock(&fetching);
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
        fetch_open_files();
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

/* Whether a directory may have lost its time to a file of which there is no news yet. It says so
 * once for each such time. */
static bool has_new_time(const char *path, const struct node *directory)
{
    static struct map asked = {.value_size = sizeof(bool)};
    if (!S_ISDIR(directory->mode) || directory->mtime < since || tracker_has_noted(path))
        return false;
    const uint64_t key =
        hash_bytes(node_identity(directory), &directory->mtime, sizeof directory->mtime);
    return !TAKE(*(bool *)map_put(&asked, key), true);
}

static bool may_hide_arrival(const struct resolved_name *spot)
{
    struct node parent;
    return has_new_time(spot->path, &spot->node) ||
           (node_stat(spot->directory->fd, "", &parent) == 0 &&
            has_new_time(spot->directory->path, &parent));
}

bool arrivals_check(const struct resolved_name *spot)
{
    if (bell < 0 || !spot_is_tracked(spot))
        return false;
    /* A directory's old time is to be noted by the first change in it. */
    const bool is_first = !tracker_has_noted(spot->directory->path) ||
                          (S_ISDIR(spot->node.mode) && !tracker_has_noted(spot->path));
    if (is_first && may_hide_arrival(spot))
        fetch_open_files();
    if (!is_stranger(&spot->node))
        return is_first && drain();
    while (!find_out(spot) && may_be_opening(&spot->node))
        usleep(1000);
    return true;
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
    const struct walk walk = {
        .visit = visit, .open = reach, .unreadable = walk_pass_over, .spares_frozen = true};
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
        fetch_open_files();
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
