#include "root/warden/locate.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/walk.h"
#include "root/places.h"
#include "root/reach.h"
#include "root/warden/thread.h"

#include <fcntl.h>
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

void spot_free(struct spot *spot)
{
    directory_release(&spot->directory);
    free(spot->path);
    if (spot->stray.mode)
        close_at(&spot->stray_fd);
    *spot = (struct spot){0};
}

int spot_look(struct spot *spot)
{
    return spot->place ? reach_stat(spot->directory->fd, spot->name, &spot->node) : 0;
}

static bool is_absence(int error)
{
    return error == -ENOENT || error == -ENOTDIR || error == -ELOOP || error == -EACCES;
}

/* Takes `path`. Only a directory in a zone, or with `always` any, is opened. */
static struct directory *open_on_host(const struct live *live, char *path, bool always)
{
    struct directory *directory = xcalloc(1, sizeof *directory);
    *directory = (struct directory){.users = 1, .fd = -ENOENT, .path = path};
    const struct place *place = place_at(live, path);
    if (place_is_shown(place))
        directory->fd = reach(place->fd, path_below(place->path, path), O_PATH);
    else if (always)
        directory->fd = reach(AT_FDCWD, path, O_PATH);
    int result = directory->fd < 0 ? 0 : node_stat(directory->fd, "", &directory->node);
    if (result < 0) {
        close(directory->fd);
        directory->fd = result;
    }
    return directory;
}

int locate_path(const struct live *live, const char *path, struct spot *ret)
{
    struct place *place = place_at(live, path);
    if (!place_is_shown(place) && !(place && place_is_shown(place_around(live, place->path))))
        return 0;
    *ret = (struct spot){place, open_on_host(live, path_parent(path), true), .path = xstrdup(path)};
    ret->name = path_name(ret->path);
    int result = ret->directory->fd < 0 ? ret->directory->fd : spot_look(ret);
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
static char *path_of(int fd)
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
static int directory_of(const struct live *live, int fd, struct directory **ret)
{
    struct statx status;
    bool hit;
    TRY(or_errno(statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_NLINK | STATX_MNT_ID, &status)));
    struct directory **slot = cache_slot(&status, &hit);
    /* With no mounts of its own, a number that was free may by now be a zone's. */
    if (!hit || (live->basic && (*slot)->fd < 0)) {
        char *path;
        {
            AS_AGENT(live);
            path = path_of(fd);
        }
        if (!path)
            return -ENAMETOOLONG;
        struct directory *found = open_on_host(live, path, false);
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
static int spot_in(const struct live *live, struct directory *directory, const char *name,
                   struct spot *ret)
{
    char *path = path_join(directory->path, name);
    struct place *place = place_at(live, path);
    if (directory->fd >= 0) {
        *ret = (struct spot){place, directory, path, .name = path_name(path)};
        return spot_look(ret);
    }
    /* A zone's own name lies in a directory that the agent sees only a stand-in for. */
    int result =
        place_is_shown(place) && !strcmp(place->path, path) ? locate_path(live, path, ret) : 0;
    directory_release(&directory);
    free(path);
    return result;
}

/* `fd` is any file in the agent's tree. */
static int spot_of(const struct live *live, int fd, struct spot *ret)
{
    struct node node;
    AUTO_FREE char *path = NULL;
    TRY(node_stat(fd, "", &node));
    {
        AS_AGENT(live);
        path = path_of(fd);
    }
    if (!path)
        return -ENAMETOOLONG;
    if (path_is_clean(path))
        TRY(locate_path(live, path, ret));
    if (ret->node.inode != node.inode || ret->node.device != node.device)
        spot_free(ret);
    if (!ret->place && !S_ISDIR(node.mode)) {
        ret->stray_fd = or_errno(fcntl(fd, F_DUPFD_CLOEXEC, 0));
        TRY(ret->stray_fd);
        ret->stray = node;
    }
    ret->unnamed = node.links == 0;
    return 0;
}

/* The thread holds these already, so root may follow them when its /proc entry is closed. */
static int open_start(pid_t thread, int fd, bool at_root)
{
    struct proc_name name = proc_name(thread, fd);
    if (at_root)
        snprintf(name.text, sizeof name.text, "%d/root", thread);
    int start = or_errno(openat(proc_fd(), name.text, O_PATH | O_CLOEXEC));
    if (start != -EACCES)
        return start == -ENOENT ? -EBADF : start;
    ACTING_AS(ROOT);
    AUTO_CLOSE int held = or_errno(openat(proc_fd(), name.text, O_PATH | O_CLOEXEC));
    return thread_still_waits() ? TAKE_FD(held) : -ESRCH;
}

/* A walk along a path as the kernel makes it for the thread. */
struct trail {
    pid_t thread;
    uid_t agent;
    int at;
    char *rest; /* what is left to walk */
    int links;
    bool astray; /* in the host's /proc, which stands in for the thread's part of its own */
};

static void trail_free(struct trail *trail)
{
    close_at(&trail->at);
    free(trail->rest);
}

static int trail_move(struct trail *trail, int next)
{
    close_at(&trail->at);
    trail->at = next;
    return next < 0 ? next : 0;
}

static void trail_set_rest(struct trail *trail, char *rest)
{
    free(trail->rest);
    trail->rest = rest;
}

/* Passes the symlink `name`. In /proc, "self" is the thread, and the links of the agent's processes
 * are no text. Any other counts as text: following it, we would pass where the agent cannot. */
static int trail_follow(struct trail *trail, const char *name, int link, uid_t link_owner)
{
    struct statfs system;
    if (++trail->links > MOST_LINKS)
        return -ELOOP;
    if (fstatfs(link, &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
        AUTO_FREE char *self = xprintf("%d", trail->thread);
        bool is_self = strcmp(name, "self") == 0 || strcmp(name, "thread-self") == 0;
        trail->astray = is_self;
        if (is_self || link_owner == trail->agent)
            return trail_move(trail, or_errno(openat(is_self ? proc_fd() : trail->at,
                                                     is_self ? self : name, O_PATH | O_CLOEXEC)));
    }
    AUTO_FREE char *target = read_link(link, "");
    if (!target)
        return or_errno(-1);
    trail_set_rest(trail, xprintf("%s%s", target, trail->rest));
    return *target == '/' ? trail_move(trail, open_start(trail->thread, 0, true)) : 0;
}

static bool is_dots(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

/* Ends at the directory that holds the last part, and gives that; or, giving NULL, at the file. */
static int trail_walk(struct trail *trail, bool follow, char **ret_name)
{
    for (;;) {
        const char *start = trail->rest + strspn(trail->rest, "/");
        size_t length = strcspn(start, "/");
        if (length == 0)
            return 0;
        AUTO_FREE char *name = xmemdup(start, length);
        trail_set_rest(trail, xstrdup(start + length));
        const bool last = !trail->rest[strspn(trail->rest, "/")];
        if (trail->astray && strcmp(name, "..") == 0)
            return -EACCES;
        struct stat status;
        AUTO_CLOSE int next = path_open(trail->at, name, O_PATH);
        const bool is_link = next >= 0 && fstat(next, &status) == 0 && S_ISLNK(status.st_mode);
        if (is_link && (!last || follow)) {
            TRY(trail_follow(trail, name, next, status.st_uid));
        } else if (last && !is_dots(name) && (next >= 0 || next == -ENOENT)) {
            *ret_name = TAKE_PTR(name);
            return 0;
        } else {
            TRY(trail_move(trail, TAKE_FD(next)));
        }
    }
}

/* Most calls name a plain file in a directory that was used just before: one statx finds that. An
 * absolute symlink on the way would lead into the host's mounts, which no entry has. */
static struct directory *recall(const struct live *live, pid_t thread, int fd, const char *path,
                                const char *name)
{
    struct statx status;
    bool hit = false;

    if (strncmp(path, "/proc/", 6) == 0 || strncmp(path, "/dev/", 5) == 0)
        return NULL; /* There "self" would be us. */
    AUTO_FREE char *way = xmemdup(path, (size_t)(name - path));
    /* If it may not be searched, the long way finds the kernel's own error. */
    if (thread_stat(live, thread, fd, way, &status) < 0 || !(status.stx_mode & S_IXUSR))
        return NULL;
    struct directory **slot = cache_slot(&status, &hit);
    return hit && (*slot)->fd >= 0 ? directory_hold(*slot) : NULL;
}

int locate(const struct live *live, pid_t thread, int fd, const char *path, bool follow,
           struct spot *ret)
{
    const char *last = path ? path_name(path) : "";
    struct directory *directory =
        *last && !is_dots(last) ? recall(live, thread, fd, path, last) : 0;
    if (directory) {
        TRY(spot_in(live, directory, last, ret));
        if (!follow || !S_ISLNK(ret->node.mode))
            return 0;
        spot_free(ret);
    }
    CLEANUP(trail_free)
    struct trail trail = {thread, live->account.uid, -1, .rest = xstrdup(path ? path : "")};
    AUTO_FREE char *name = NULL;
    {
        AS_AGENT(live);
        TRY(trail_move(&trail, open_start(thread, fd, *trail.rest == '/')));
        TRY(trail_walk(&trail, follow, &name));
    }
    if (!name)
        return spot_of(live, trail.at, ret);
    TRY(directory_of(live, trail.at, &directory));
    return spot_in(live, directory, name, ret);
}

int locate_open(const struct live *live, pid_t thread, int fd, const char *path)
{
    CLEANUP(trail_free) struct trail trail = {thread, live->account.uid, -1, .rest = xstrdup(path)};
    AUTO_FREE char *name = NULL;
    AS_AGENT(live);
    TRY(trail_move(&trail, open_start(thread, fd, *path == '/')));
    TRY(trail_walk(&trail, true, &name));
    return name ? path_open(trail.at, name, O_PATH) : TAKE_FD(trail.at);
}
