#include "facts.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_LINKS = 41 };

/* A walk along a path, which stops where the kernel's would fail. */
struct way {
    struct scene *scene;
    ino_t top;      /* the tree's */
    int root;       /* with RESOLVE_IN_ROOT, or -1 */
    int at;         /* O_PATH */
    char *rest;     /* to walk */
    unsigned facts; /* of the directories so far */
};

static void way_free(struct way *way)
{
    close_at(&way->root);
    close_at(&way->at);
    free(way->rest);
}

static struct statx status_of(int fd, const char *name)
{
    struct statx status = {0};
    statx(fd, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &status);
    return status;
}

unsigned facts_noted(const struct scene *scene, ino_t inode)
{
    for (size_t i = 0; i < scene->named_count; i++)
        if (scene->named[i].inode == inode)
            return scene->named[i].facts;
    return 0;
}

static void note(struct scene *scene, int fd, unsigned facts)
{
    const ino_t inode = status_of(fd, "").stx_ino;
    struct named *it = scene->named;
    while (it < scene->named + scene->named_count && it->inode != inode)
        it++;
    if (it == scene->named + MOST_NAMED)
        abort();
    scene->named_count += it == scene->named + scene->named_count;
    *it = (struct named){inode, it->facts | facts};
}

static int hold(int fd)
{
    return fd == AT_FDCWD ? open("/proc/self/cwd", O_PATH) : dup(fd);
}

/* The length of the part of an absolute path that leads into the tree. */
static size_t head_length(const char *path, const char *tree)
{
    if (strncmp(path, tree, strlen(tree)) == 0)
        return strlen(tree);
    const char *descriptors = strstr(path, "/fd/");
    if (!descriptors)
        return strlen("/proc/self/cwd");
    const char *number = descriptors + strlen("/fd/");
    return (size_t)(number - path) + strcspn(number, "/");
}

/* Goes on with `path`, and then with what was left. */
static void way_turn(struct way *way, const char *path)
{
    if (*path == '/') {
        const size_t length = way->root < 0 ? head_length(path, way->scene->tree) : 0;
        AUTO_FREE char *head = xmemdup(path, length);
        close_at(&way->at);
        way->at = way->root < 0 ? open(head, O_PATH) : dup(way->root);
        path += length;
    }
    char *rest = xprintf("%s%s", path, way->rest ?: "");
    free(way->rest);
    way->rest = rest;
}

static void way_look(struct way *way)
{
    const struct statx here = status_of(way->at, "");
    if (S_ISDIR(here.stx_mode) && ~here.stx_mode & (S_IRUSR | S_IXUSR))
        way->facts |= UNLISTED;
    way->facts |= facts_noted(way->scene, here.stx_ino) & UNLISTED;
}

static void way_go(struct way *way, bool follow)
{
    for (int links = 0; way->at >= 0 && links < MOST_LINKS;) {
        const char *start = way->rest + strspn(way->rest, "/");
        AUTO_FREE char *name = xmemdup(start, strcspn(start, "/"));
        if (!*name)
            return;
        way_look(way);
        start += strlen(name);
        memmove(way->rest, start, strlen(start) + 1);
        if (!way->rest[strspn(way->rest, "/")])
            note(way->scene, way->at, NAMED);
        else if (strcmp(name, ".") == 0)
            continue;
        if (strcmp(name, "..") == 0) {
            const ino_t here = status_of(way->at, "").stx_ino;
            if (here == status_of(way->root, "").stx_ino)
                continue;
            way->facts |= here == way->top ? UNSAFE : 0;
        }
        AUTO_FREE char *target = follow || *way->rest ? read_link(way->at, name) : NULL;
        if (target) {
            way_turn(way, target);
            links++;
        } else {
            AUTO_CLOSE int from = way->at;
            way->at = openat(from, name, O_PATH | O_NOFOLLOW);
        }
    }
    close_at(&way->at);
}

static bool follows(const struct call *call)
{
    const int64_t flags = call_open_flags(call);
    if (call_number(call, LINK_FLAGS) & AT_SYMLINK_FOLLOW)
        return true;
    if (flags & O_NOFOLLOW || (flags & O_CREAT && flags & O_EXCL && !(flags & O_PATH)))
        return false;
    return forms[call->form].traits & FOLLOWS &&
           !((call_number(call, AT_FLAGS) | call_number(call, ACCESS_FLAGS)) & AT_SYMLINK_NOFOLLOW);
}

static bool has_lost_name(int fd, const struct statx *file)
{
    AUTO_FREE char *path = read_link(AT_FDCWD, FD_NAME(fd));
    const char *mark = " (deleted)";
    if (!path || strlen(path) < strlen(mark) || strcmp(strchr(path, 0) - strlen(mark), mark) != 0)
        return false;
    return status_of(AT_FDCWD, path).stx_ino != file->stx_ino;
}

static bool would_talk(const struct call *call, const struct statx *file)
{
    if (!S_ISFIFO(file->stx_mode))
        return false;
    if (forms[call->form].traits & OPENS)
        return !(call_open_flags(call) & (O_NONBLOCK | O_PATH));
    return forms[call->form].number == SYS_write;
}

static bool sets_acl(const struct call *call)
{
    const struct argument *xattr = call_argument(call, XATTR_NAME);
    return xattr && strcmp(xattr->text, "system.posix_acl_access") == 0;
}

static bool would_close(const struct call *call)
{
    return sets_acl(call) || (forms[call->form].traits & SETS_MODE && ~call_mode(call) & S_IRWXU);
}

static bool makes_file(const struct call *call)
{
    return call_argument(call, NODE_MODE) ||
           call_open_flags(call) & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY));
}

static bool sets_times_reading(const struct call *call)
{
    const struct argument *path = call_argument(call, OLD_PATH);
    if (forms[call->form].number != SYS_utimensat || (path && path->pointer != POINTER_NULL))
        return false;
    const int fd = (int)call->arguments[0].number, flags = fcntl(fd, F_GETFL);
    const bool writes = (flags & O_ACCMODE) == O_WRONLY || (flags & O_ACCMODE) == O_RDWR;
    return flags >= 0 && !(writes && S_ISREG(status_of(fd, "").stx_mode));
}

static unsigned facts_of_request(const struct call *call)
{
    const unsigned traits = forms[call->form].traits;
    unsigned facts = traits & CHANGES_NAME ? ASKS_NAME : ASKS_FILE;
    facts |= call_mode(call) & S_ISUID ? ASKS_SETUID : 0;
    facts |= call_mode(call) & S_ISGID && makes_file(call) ? ASKS_SETGID : 0;
    facts |= call_argument(call, HOW) && call_open_flags(call) & O_PATH ? ASKS_PATH_HOW : 0;
    facts |= call_open_flags(call) & O_NOATIME ? ASKS_NOATIME : 0;
    facts |= sets_times_reading(call) ? ASKS_TIMES_READING : 0;
    facts |= traits & SETS_MODE || sets_acl(call) ? ASKS_MODE : 0;
    return facts;
}

static unsigned facts_of_file(const struct call *call, const struct way *way)
{
    const struct statx file = status_of(way->at, "");
    const int64_t birth = file.stx_btime.tv_sec * NANOSECONDS + file.stx_btime.tv_nsec;
    const bool directory = S_ISDIR(file.stx_mode);
    unsigned facts = NAMED | facts_of_request(call);
    facts |= would_talk(call, &file) ? UNSAFE : 0;
    facts |= file.stx_ino == way->top && would_close(call) ? UNSAFE : 0;
    facts |= birth <= way->scene->planted ? PLANTED : 0;
    facts |= !directory && facts & ASKS_MODE && call_mode(call) & S_ISGID ? ASKS_SETGID : 0;
    facts |= !directory && file.stx_nlink > 1 ? SEVERAL_NAMES : 0;
    facts |= facts_noted(way->scene, file.stx_ino) & SEVERAL_NAMES;
    facts |= !directory && file.stx_mode & S_ISGID ? SETGID_FILE : 0;
    facts |= S_ISFIFO(file.stx_mode) || S_ISSOCK(file.stx_mode) ? SPECIAL_FILE : 0;
    facts |= S_ISCHR(file.stx_mode) ? DEVICE : 0;
    facts |= has_lost_name(way->at, &file) ? NAME_REMOVED : 0;
    return facts;
}

static unsigned facts_of_name(const struct call *call, struct scene *scene, int start,
                              const char *text, bool follow)
{
    const struct argument *how = call_argument(call, HOW);
    CLEANUP(way_free)
    struct way way = {scene, status_of(AT_FDCWD, scene->tree).stx_ino, .root = -1};
    if (how && how->how.resolve & RESOLVE_IN_ROOT)
        way.root = hold(start);
    way.at = hold(start);
    AUTO_FREE char *path = call_expand(text, scene->tree);
    way_turn(&way, path);
    way_go(&way, follow);
    if (way.facts & UNSAFE || way.at < 0)
        return way.facts;
    way_look(&way);
    const unsigned facts = way.facts | facts_of_file(call, &way);
    note(scene, way.at, facts);
    return facts;
}

unsigned facts_of(const struct call *call, struct scene *scene)
{
    const enum type *types = forms[call->form].types;
    unsigned facts = facts_of_request(call);
    bool follow = follows(call);
    for (size_t i = 0; i < ARGUMENTS; i++) {
        const struct argument *it = &call->arguments[i];
        const int start = i && types[i - 1] == DIRECTORY ? (int)it[-1].number : AT_FDCWD;
        if (types[i] == DESCRIPTOR)
            facts |= facts_of_name(call, scene, (int)it->number, "", false);
        else if (type_is_path(types[i]) || types[i] == ADDRESS)
            facts |= facts_of_name(call, scene, start, it->pointer == POINTER_NULL ? "" : it->text,
                                   TAKE(follow, false));
    }
    return facts;
}
