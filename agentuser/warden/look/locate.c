#include "warden/look/locate.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/walk.h"
#include "warden/access/files.h"
#include "warden/access/ids.h"
#include "warden/look/tracee.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { CACHED = 64, MOST_LINKS = 40 };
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
        free(held->path);
        free(held);
    }
}

void locate_forget(void)
{
    for (size_t i = 0; i < CACHED; i++)
        directory_release(&cache[i]);
}

void spot_free(struct resolved_name *spot)
{
    directory_release(&spot->directory);
    free(spot->path);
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
    *directory = (struct directory){.users = 1, .fd = -ENOENT, .path = path};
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

/* The kernel shows no path past PATH_MAX, so from a deep directory we climb until it does. */
static char *climb(int fd)
{
    AUTO_FREE char *below = xstrdup("");
    AUTO_CLOSE int parent = -1;
    for (;;) {
        AUTO_FREE char *path = read_link(AT_FDCWD, FD_NAME(fd));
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

static struct directory **cache_slot(const struct statx *status, bool *ret_hit)
{
    struct directory **slot = &cache[status->stx_ino % CACHED];
    *ret_hit =
        *slot && (*slot)->mount == status->stx_mnt_id &&
        (*slot)->node.inode == (int64_t)status->stx_ino &&
        (*slot)->node.device == (int64_t)makedev(status->stx_dev_major, status->stx_dev_minor);
    return slot;
}

/* `fd` is a directory in the agent's tree. */
static int directory_of(const struct warden *warden, int fd, struct directory **ret)
{
    struct statx status;
    bool hit;
    TRY(or_errno(statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_NLINK | STATX_MNT_ID, &status)));
    struct directory **slot = cache_slot(&status, &hit);
    /* With no mounts of its own, a number that was free may by now be a zone's. */
    if (!hit || (warden->basic && (*slot)->fd < 0)) {
        char *path = path_of(fd);
        if (!path)
            return -ENAMETOOLONG;
        struct directory *found = open_on_host(warden, path, false);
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
    char *path = path_join(directory->path, name);
    struct open_zone *zone = zones_at(&warden->zones, path);
    if (directory->fd >= 0) {
        *ret = (struct resolved_name){zone, directory, path, .name = path_name(path)};
        return spot_look(ret);
    }
    /* A zone's own name lies in a directory that the agent sees only a stand-in for. */
    int result =
        zone_is_shown(zone) && !strcmp(zone->path, path) ? locate_path(warden, path, ret) : 0;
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
    if (path_is_clean(path))
        TRY(locate_path(warden, path, ret));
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

/* A walk along a path as the kernel makes it for the thread. */
struct path_walk {
    pid_t thread;
    uid_t agent;
    int start, at;
    bool follow; /* a final symlink */
    char *name;  /* the last part, if `at` is the directory that holds it */
    char *rest;  /* what is left to walk */
    int links;
    bool astray; /* in the host's /proc, which stands in for the thread's part of its own */
};

static void way_free(struct path_walk *way)
{
    close_at(&way->at);
    free(way->rest);
    free(way->name);
}

static int way_move(struct path_walk *way, int next)
{
    close_at(&way->at);
    way->at = next;
    return next < 0 ? next : 0;
}

static void way_set_rest(struct path_walk *way, char *rest)
{
    free(way->rest);
    way->rest = rest;
}

/* Follows the thread's own root, working directory or descriptor if that comes next, which it can
 * do even while its part of /proc is closed to us. */
static bool way_take_own(struct path_walk *way)
{
    const char *rest = way->rest;
    const bool is_fd = strncmp(rest, "/fd/", 4) == 0 && isdigit((unsigned char)rest[4]);
    const bool is_root = strncmp(rest, "/root", 5) == 0;
    char *end = way->rest + (is_root ? 5 : 4);
    const long fd = is_fd ? strtol(rest + 4, &end, 10) : AT_FDCWD;
    if (!(is_fd || is_root || strncmp(rest, "/cwd", 4) == 0) || (*end && *end != '/') ||
        fd > INT_MAX || (!*end && !way->follow))
        return false;
    way_move(way, tracee_open(way->thread, (int)fd, is_root));
    way_set_rest(way, xstrdup(end));
    return true;
}

/* Passes the symlink `name`. In /proc, "self" is the thread, and the links of the agent's processes
 * are no text. Any other counts as text: following it, we would pass where the agent cannot. */
static int way_follow(struct path_walk *way, const char *name, int link, uid_t link_owner)
{
    struct statfs system;
    if (++way->links > MOST_LINKS)
        return -ELOOP;
    if (fstatfs(link, &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
        AUTO_FREE char *self = xprintf("%d", way->thread);
        bool is_self = strcmp(name, "self") == 0 || strcmp(name, "thread-self") == 0;
        if (is_self && way_take_own(way))
            return way->at < 0 ? (way->at == -EBADF ? -ENOENT : way->at) : 0;
        way->astray = is_self;
        if (is_self || link_owner == way->agent)
            return way_move(way, or_errno(openat(is_self ? proc_fd() : way->at,
                                                 is_self ? self : name, O_PATH | O_CLOEXEC)));
    }
    AUTO_FREE char *target = read_link(link, "");
    if (!target)
        return or_errno(-1);
    way_set_rest(way, xprintf("%s%s", target, way->rest));
    return *target == '/' ? way_move(way, tracee_open(way->thread, 0, true)) : 0;
}

static bool is_dots(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

/* Ends at the directory that holds the last part, or with no name at the file. */
static int way_go(struct path_walk *way)
{
    for (;;) {
        const char *start = way->rest + strspn(way->rest, "/");
        size_t length = strcspn(start, "/");
        if (length == 0)
            return 0;
        AUTO_FREE char *name = xmemdup(start, length);
        way_set_rest(way, xstrdup(start + length));
        const bool last = !way->rest[strspn(way->rest, "/")];
        if (way->astray && strcmp(name, "..") == 0)
            return -EACCES;
        struct stat status;
        AUTO_CLOSE int next = path_open(way->at, name, O_PATH);
        const bool is_link = next >= 0 && fstat(next, &status) == 0 && S_ISLNK(status.st_mode);
        if (is_link && (!last || way->follow)) {
            TRY(way_follow(way, name, next, status.st_uid));
        } else if (last && !is_dots(name) && (next >= 0 || next == -ENOENT)) {
            way->name = TAKE_PTR(name);
            return 0;
        } else {
            TRY(way_move(way, TAKE_FD(next)));
        }
    }
}

static struct path_walk way_from(const struct warden *warden, pid_t thread, int fd,
                                 const char *path, bool follow)
{
    return (struct path_walk){thread, warden->who.account.uid, fd, -1,
                              follow, .rest = xstrdup(path)};
}

static int walk_as_agent(void *data)
{
    struct path_walk *way = data;
    TRY(way_move(way, tracee_open(way->thread, way->start, *way->rest == '/')));
    return way_go(way);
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

int locate(const struct warden *warden, pid_t thread, int fd, const char *path, bool follow,
           struct resolved_name *ret)
{
    const char *last = path ? path_name(path) : "";
    struct directory *directory = *last && !is_dots(last) ? recall(thread, fd, path, last) : 0;
    if (directory) {
        TRY(spot_in(warden, directory, last, ret));
        if (!follow || !S_ISLNK(ret->node.mode))
            return 0;
        spot_free(ret);
    }
    CLEANUP(way_free) struct path_walk way = way_from(warden, thread, fd, path ? path : "", follow);
    TRY(as_agent(walk_as_agent, &way));
    if (!way.name)
        return spot_of(warden, way.at, ret);
    TRY(directory_of(warden, way.at, &directory));
    return spot_in(warden, directory, way.name, ret);
}

static int open_as_agent(void *data)
{
    struct path_walk *way = data;
    TRY(walk_as_agent(way));
    return way->name ? path_open(way->at, way->name, O_PATH) : TAKE_FD(way->at);
}

int locate_open(const struct warden *warden, pid_t thread, int fd, const char *path)
{
    CLEANUP(way_free) struct path_walk way = way_from(warden, thread, fd, path, true);
    return as_agent(open_as_agent, &way);
}
