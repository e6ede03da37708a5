#include "warden/look/way.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "warden/access/ids.h"
#include "warden/look/tracee.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

struct walker {
    struct way way;
    uid_t agent;
    int at;
    char *name;
    char *rest; /* what is left to walk */
    int links;
    bool astray;     /* in the host's /proc, which stands in for the thread's part of its own */
    uint64_t mount;  /* of the start, with RESOLVE_NO_XDEV */
    uint64_t *trail; /* in a scope: the directories from its top down to `at`, by inode_key */
    size_t depth;
};

static void walker_free(struct walker *walker)
{
    close_at(&walker->at);
    free(walker->rest);
    free(walker->name);
    free(walker->trail);
}

void way_end_free(struct way_end *end)
{
    close_at(&end->at);
    free_at(&end->name);
}

bool is_dots(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

static int check_mount(struct walker *walker, int fd)
{
    struct statx status;
    if (!(walker->way.resolve & RESOLVE_NO_XDEV))
        return 0;
    TRY(or_errno(statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &status)));
    if (!walker->mount)
        walker->mount = status.stx_mnt_id;
    return status.stx_mnt_id == walker->mount ? 0 : -EXDEV;
}

static int move(struct walker *walker, int next)
{
    close_at(&walker->at);
    walker->at = next;
    return next < 0 ? next : check_mount(walker, next);
}

/* In a scope, ".." must lead to where we came from, whatever is renamed meanwhile. */
static int keep_trail(struct walker *walker, bool up)
{
    struct node node;
    if (!(walker->way.resolve & SCOPED))
        return 0;
    TRY(node_stat(walker->at, "", &node));
    if (up)
        return walker->trail[--walker->depth - 1] == inode_key(&node) ? 0 : -EAGAIN;
    *PUSH(walker->trail, walker->depth) = inode_key(&node);
    return 0;
}

static int begin(struct walker *walker, bool absolute)
{
    const struct way *way = &walker->way;
    if (absolute && way->resolve & RESOLVE_BENEATH)
        return -EXDEV;
    const bool at_root = absolute && !(way->resolve & RESOLVE_IN_ROOT);
    TRY(move(walker, tracee_open(way->thread, way->start, at_root)));
    free_at(&walker->trail);
    walker->depth = 0;
    return keep_trail(walker, false);
}

static void set_rest(struct walker *walker, char *rest)
{
    free(walker->rest);
    walker->rest = rest;
}

static int check_jump(const struct walker *walker)
{
    const uint64_t resolve = walker->way.resolve;
    return resolve & RESOLVE_NO_MAGICLINKS ? -ELOOP : resolve & SCOPED ? -EXDEV : 0;
}

/* Follows the thread's own root, working directory or descriptor if that comes next, which it can
 * do even while its part of /proc is closed to us. Returns 1 if so. */
static int take_own(struct walker *walker)
{
    const char *rest = walker->rest;
    const bool is_fd = strncmp(rest, "/fd/", 4) == 0 && isdigit((unsigned char)rest[4]);
    const bool is_root = strncmp(rest, "/root", 5) == 0;
    char *end = walker->rest + (is_root ? 5 : 4);
    const long fd = is_fd ? strtol(rest + 4, &end, 10) : AT_FDCWD;
    if (!(is_fd || is_root || strncmp(rest, "/cwd", 4) == 0) || (*end && *end != '/') ||
        fd > INT_MAX)
        return 0;
    const bool last = !end[strspn(end, "/")];
    if (last && (!walker->way.follow || (*end && walker->way.creates)))
        return 0;
    AUTO_CLOSE int next = tracee_open(walker->way.thread, (int)fd, is_root);
    TRY(next == -EBADF ? -ENOENT : check_jump(walker));
    TRY(move(walker, TAKE_FD(next)));
    set_rest(walker, xstrdup(end));
    return 1;
}

static int take_self(struct walker *walker)
{
    const int taken = take_own(walker);
    if (taken)
        return taken < 0 ? taken : 0;
    AUTO_FREE char *self = xprintf("%d", walker->way.thread);
    walker->astray = true;
    walker->mount = 0;
    return move(walker, or_errno(openat(proc_fd(), self, O_PATH | O_CLOEXEC)));
}

/* Passes the symlink `name`. In /proc, "self" is the thread, and the links of the agent's processes
 * are no text. Any other counts as text: following it, we would pass where the agent cannot. */
static int follow(struct walker *walker, const char *name, int link, uid_t link_owner)
{
    struct statfs system;
    if (++walker->links > MOST_LINKS || walker->way.resolve & RESOLVE_NO_SYMLINKS)
        return -ELOOP;
    if (fstatfs(link, &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
        if (strcmp(name, "self") == 0 || strcmp(name, "thread-self") == 0)
            return take_self(walker);
        walker->astray = false;
        if (link_owner == walker->agent) {
            TRY(check_jump(walker));
            return move(walker, or_errno(openat(walker->at, name, O_PATH | O_CLOEXEC)));
        }
    }
    AUTO_FREE char *target = read_link(link, "");
    if (!target)
        return or_errno(-1);
    set_rest(walker, xprintf("%s%s", target, walker->rest));
    return *target == '/' ? begin(walker, true) : 0;
}

static int enter(struct walker *walker, const char *name, int *next)
{
    const bool up = strcmp(name, "..") == 0;
    TRY(*next);
    if (up && walker->depth == 1)
        return walker->way.resolve & RESOLVE_BENEATH ? -EXDEV : 0;
    TRY(move(walker, TAKE_FD(*next)));
    return strcmp(name, ".") == 0 ? 0 : keep_trail(walker, up);
}

static int check_search(const struct walker *walker)
{
    AUTO_CLOSE int fd = or_errno(openat(walker->at, ".", O_PATH | O_CLOEXEC));
    return fd < 0 ? fd : 0;
}

static int walk(void *data)
{
    struct walker *walker = data;
    TRY(begin(walker, *walker->rest == '/'));
    for (;;) {
        const char *start = walker->rest + strspn(walker->rest, "/");
        size_t length = strcspn(start, "/");
        if (length == 0)
            return 0;
        AUTO_FREE char *name = xmemdup(start, length);
        set_rest(walker, xstrdup(start + length));
        const bool last = !walker->rest[strspn(walker->rest, "/")];
        if (last && walker->way.to_parent) {
            walker->name = TAKE_PTR(name);
            return check_search(walker);
        }
        if (last && walker->way.creates && *walker->rest && !is_dots(name)) {
            TRY(check_search(walker));
            return -EISDIR;
        }
        if (walker->astray && strcmp(name, "..") == 0)
            return -EACCES;
        struct stat status;
        AUTO_CLOSE int next = or_errno(openat(walker->at, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
        const bool is_link = next >= 0 && fstat(next, &status) == 0 && S_ISLNK(status.st_mode);
        if (is_link && (!last || walker->way.follow)) {
            TRY(follow(walker, name, next, status.st_uid));
        } else if (last && !is_dots(name) && (next >= 0 || next == -ENOENT)) {
            walker->name = TAKE_PTR(name);
            return next < 0 ? 0 : check_mount(walker, next);
        } else {
            TRY(enter(walker, name, &next));
        }
    }
}

int way_walk(const struct warden *warden, struct way way, struct way_end *ret)
{
    CLEANUP(walker_free)
    struct walker walker = {way, warden->who.account.uid, -1, .rest = xstrdup(way.path)};
    TRY(as_agent(walk, &walker));
    *ret = (struct way_end){TAKE_FD(walker.at), TAKE_PTR(walker.name), *walker.rest == '/'};
    return 0;
}

static int open_name(void *data)
{
    const struct way_end *end = data;
    return or_errno(openat(end->at, end->name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

int way_open(const struct way_end *end)
{
    struct way_end copy = *end;
    return end->name ? as_agent(open_name, &copy) : or_errno(fcntl(end->at, F_DUPFD_CLOEXEC, 0));
}
