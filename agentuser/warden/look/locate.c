#include "warden/look/locate.h"

#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"
#include "base/walk.h"
#include "warden/access/files.h"
#include "warden/access/ids.h"
#include "warden/access/lasting.h"
#include "warden/look/tracee.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { CACHED = 2048 };
/* For so long a directory that the user moves may be journaled under its old path. */
#define TRUST (NANOSECONDS / 50)

static struct directory *cache[CACHED];

struct directory *directory_hold(struct directory *directory)
{
    directory->users++;
    return directory;
}

void directory_release(struct directory **directory)
{
    struct directory *held = TAKE_PTR(*directory);
    if (held && --held->users == 0) {
        close_at(&held->fd);
        close_at(&held->inside);
        free(held->path);
        free(held->alias);
        free(held);
    }
}

void locate_forget(void)
{
    for (size_t i = 0; i < CACHED; i++)
        if (cache[i])
            directory_release(&cache[i]);
}

void spot_free(struct resolved_name *spot)
{
    directory_release(&spot->directory);
    free(spot->path);
    free(spot->outside);
    if (spot->stray.mode)
        close_at(&spot->stray_fd);
    *spot = (struct resolved_name){0};
}

bool spot_is_tracked(const struct resolved_name *spot)
{
    return spot->zone && !(spot->zone->flags & ZONE_UNTRACKED);
}

int spot_look(struct resolved_name *spot)
{
    return spot->zone ? reach_stat(spot->directory->fd, spot->name, &spot->node) : 0;
}

static bool is_absence(int error)
{
    return error == -ENOENT || error == -ENOTDIR || error == -ELOOP || error == -EACCES;
}

/* Takes `path`. Only a directory in a zone, or with `always` any, is opened. */
static struct directory *open_on_host(const struct warden *warden, char *path, bool always)
{
    struct directory *directory = xcalloc(1, sizeof *directory);
    *directory = (struct directory){.users = 1, .fd = -ENOENT, .inside = -1, .path = path};
    const struct open_zone *zone = zones_at(&warden->zones, path);
    if (zone_is_shown(zone))
        directory->fd = reach(zone->fd, path_below(zone->path, path), O_PATH);
    else if (always)
        directory->fd = reach(AT_FDCWD, path, O_PATH);
    int result = directory->fd < 0 ? 0 : node_stat(directory->fd, "", &directory->node);
    if (result < 0) {
        close(directory->fd);
        directory->fd = result;
    }
    return directory;
}

int locate_near(const struct warden *warden, struct directory **near, const char *path,
                struct resolved_name *ret)
{
    struct open_zone *zone = zones_at(&warden->zones, path);
    if (!zone_is_shown(zone) && !(zone && zone_is_shown(zones_around(&warden->zones, zone->path))))
        return 0;
    AUTO_FREE char *parent = path_parent(path);
    if (!*near || (*near)->fd < 0 || strcmp((*near)->path, parent) != 0) {
        directory_release(near);
        *near = open_on_host(warden, TAKE_PTR(parent), true);
    }
    TRY((*near)->fd);
    *ret = (struct resolved_name){zone, directory_hold(*near), .path = xstrdup(path)};
    ret->name = path_name(ret->path);
    return 0;
}

int locate_path(const struct warden *warden, const char *path, struct resolved_name *ret)
{
    CLEANUP(directory_release) struct directory *directory = NULL;
    int result = locate_near(warden, &directory, path, ret);
    if (result == 0)
        result = spot_look(ret);
    if (result < 0)
        spot_free(ret);
    return result == -ENOENT || result == -ENOTDIR ? 0 : result;
}

static bool is_where_it_was(struct directory *directory)
{
    const int64_t now = time_steady();
    if (now - directory->checked < TRUST)
        return true;
    AUTO_FREE char *path = read_link(AT_FDCWD, FD_NAME(directory->fd));
    directory->opened_up = false;
    if (!path || strcmp(path, directory->path) != 0 ||
        node_stat(directory->fd, "", &directory->node) < 0)
        return false;
    directory->checked = now;
    return true;
}

static struct directory **cache_slot(const struct statx *status, bool *ret_hit)
{
    static size_t slots;
    if (!slots) {
        /* Each takes two descriptors. */
        const size_t most = (size_t)sysconf(_SC_OPEN_MAX) / 8;
        slots = most < CACHED ? most : CACHED;
    }
    struct directory **slot =
        &cache[hash_bytes(0, &status->stx_ino, sizeof status->stx_ino) % slots];
    *ret_hit =
        *slot && (*slot)->mount == status->stx_mnt_id &&
        (*slot)->node.inode == (int64_t)status->stx_ino &&
        (*slot)->node.device == (int64_t)makedev(status->stx_dev_major, status->stx_dev_minor) &&
        is_where_it_was(*slot);
    return slot;
}

static const char *known_path(int fd)
{
    struct statx status;
    bool hit = false;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status) < 0)
        return NULL;
    struct directory **slot = cache_slot(&status, &hit);
    return hit ? (*slot)->path : NULL;
}

struct search {
    struct node wanted;
    char *name;
};

static int match_name(const struct walk_entry *entry, void *data)
{
    struct search *search = data;
    struct node node;
    if (!search->name && node_stat(entry->dirfd, entry->name, &node) == 0 &&
        node.inode == search->wanted.inode && node.device == search->wanted.device)
        search->name = xstrdup(entry->name);
    return 0;
}

/* The kernel shows no path past PATH_MAX, so from a deep directory we climb until it does, or
 * until we know the way. */
static char *climb(int fd)
{
    AUTO_FREE char *below = xstrdup("");
    AUTO_CLOSE int parent = -1;
    for (;;) {
        const char *known = known_path(fd);
        AUTO_FREE char *path = known ? xstrdup(known) : read_link(AT_FDCWD, FD_NAME(fd));
        if (path || errno != ENAMETOOLONG)
            return path ? path_join(path, below) : NULL;
        struct search search = {0};
        int above = node_stat(fd, "", &search.wanted) < 0 ? -1 : path_open(fd, "..", O_PATH);
        close_at(&parent);
        fd = parent = above;
        if (above >= 0)
            walk_tree(above, "",
                      &(struct walk){.visit = match_name, .open = reach_plainly, .data = &search});
        if (!search.name)
            return NULL;
        char *longer = path_join(search.name, below);
        free(search.name);
        free(below);
        below = longer;
    }
}

struct naming {
    int fd;
    char *path;
};

static int climb_as_agent(void *data)
{
    struct naming *naming = data;
    naming->path = climb(naming->fd);
    return 0;
}

static char *path_of(int fd)
{
    struct naming naming = {fd, read_link(AT_FDCWD, FD_NAME(fd))};
    if (!naming.path && errno == ENAMETOOLONG)
        as_agent(climb_as_agent, &naming);
    return naming.path;
}

/* `inside` is a directory in the agent's tree, and may be taken. */
static int directory_of(const struct warden *warden, int *inside, struct directory **ret)
{
    const int fd = *inside;
    struct statx status;
    bool hit;
    TRY(or_errno(statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_NLINK | STATX_MNT_ID, &status)));
    struct directory **slot = cache_slot(&status, &hit);
    /* With no mounts of its own, a number that was free may by now be a zone's. */
    if (!hit || (warden->basic && (*slot)->fd < 0)) {
        char *path = path_of(fd);
        if (!path)
            return -ENAMETOOLONG;
        char *lasting = lasting_path(warden, path);
        struct directory *found = open_on_host(warden, lasting ? lasting : path, false);
        found->alias = lasting ? path : NULL;
        const int64_t device = (int64_t)makedev(status.stx_dev_major, status.stx_dev_minor);
        /* A failure must not pass for a directory that lies outside the zones. */
        if (found->fd < 0 && !is_absence(found->fd)) {
            int error = found->fd;
            directory_release(&found);
            return error;
        }
        if (found->node.inode != (int64_t)status.stx_ino || found->node.device != device)
            close_at(&found->fd);
        found->node.inode = (int64_t)status.stx_ino;
        found->node.device = device;
        found->mount = status.stx_mnt_id;
        found->checked = time_steady();
        found->inside = TAKE_FD(*inside);
        directory_release(slot);
        *slot = found;
    }
    if (status.stx_nlink == 0 && (*slot)->fd < 0 && strstr((*slot)->path, " (deleted)"))
        return -ENOENT;
    *ret = directory_hold(*slot);
    return 0;
}

/* Takes `directory`. */
static int spot_in(const struct warden *warden, struct directory *directory, const char *name,
                   struct resolved_name *ret)
{
    char *path = path_join(directory->alias ? directory->alias : directory->path, name);
    struct open_zone *zone = zones_at(&warden->zones, path);
    const bool is_top = zone_is_shown(zone) && !strcmp(zone->path, path);
    if (directory->alias && !is_top) {
        free(path);
        path = path_join(directory->path, name);
        zone = zones_at(&warden->zones, path);
    }
    if (directory->fd >= 0 && !(directory->alias && is_top)) {
        *ret = (struct resolved_name){zone, directory, path, .name = path_name(path)};
        return spot_look(ret);
    }
    /* A zone's own name lies in a directory that the agent sees only a stand-in for. */
    int result = is_top ? locate_path(warden, path, ret) : 0;
    if (result == 0 && !ret->zone && !(zone && zone->kind == ZONE_SCRATCH))
        *ret = (struct resolved_name){.directory = TAKE_PTR(directory), .outside = xstrdup(name)};
    directory_release(&directory);
    free(path);
    return result;
}

/* `fd` is any file in the agent's tree. */
static int spot_of(const struct warden *warden, int fd, struct resolved_name *ret)
{
    struct node node;
    TRY(node_stat(fd, "", &node));
    AUTO_FREE char *path = path_of(fd);
    if (!path)
        return -ENAMETOOLONG;
    AUTO_FREE char *lasting = lasting_path(warden, path);
    /* The kernel adds " (deleted)" to a name that is gone. */
    if (path_is_clean(path) && strlen(path_name(path)) <= NAME_MAX)
        TRY(locate_path(warden, lasting ? lasting : path, ret));
    if (ret->node.inode != node.inode || ret->node.device != node.device)
        spot_free(ret);
    if (!ret->zone && !S_ISDIR(node.mode)) {
        ret->stray_fd = or_errno(fcntl(fd, F_DUPFD_CLOEXEC, 0));
        TRY(ret->stray_fd);
        ret->stray = node;
    }
    ret->unnamed = node.links == 0;
    return 0;
}

/* Most calls name a plain file in a directory that was used just before: one statx finds that. An
 * absolute symlink on the way would lead into the host's mounts, which no entry has. */
static struct directory *recall(pid_t thread, int fd, const char *path, const char *name)
{
    struct statx status;
    bool hit = false;

    if (strncmp(path, "/proc/", 6) == 0 || strncmp(path, "/dev/", 5) == 0)
        return NULL; /* There "self" would be us. */
    AUTO_FREE char *head = xmemdup(path, (size_t)(name - path));
    /* If it may not be searched, the long way finds the kernel's own error. */
    if (tracee_stat(thread, fd, head, &status) < 0 || !(status.stx_mode & S_IXUSR))
        return NULL;
    struct directory **slot = cache_slot(&status, &hit);
    return hit && (*slot)->fd >= 0 ? directory_hold(*slot) : NULL;
}

int locate(const struct warden *warden, struct way way, struct resolved_name *ret)
{
    const char *last = path_name(way.path);
    struct directory *directory = *last && !is_dots(last) && !way.resolve
                                      ? recall(way.thread, way.start, way.path, last)
                                      : NULL;
    if (directory) {
        TRY(spot_in(warden, directory, last, ret));
        if (!way.follow || !S_ISLNK(ret->node.mode))
            return 0;
        spot_free(ret);
    }
    AUTO_WAY_END struct way_end end = {.at = -1};
    TRY(way_walk(warden, way, &end));
    if (end.name) {
        TRY(directory_of(warden, &end.at, &directory));
        TRY(spot_in(warden, directory, end.name, ret));
    } else {
        TRY(spot_of(warden, end.at, ret));
    }
    ret->slash = end.slash;
    return 0;
}

int locate_open(const struct warden *warden, struct way way)
{
    AUTO_WAY_END struct way_end end = {.at = -1};
    TRY(way_walk(warden, way, &end));
    return way_open(&end);
}
