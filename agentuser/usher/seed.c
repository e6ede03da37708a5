#include "usher/seed.h"

#include "base/channel.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "format/helper.h"
#include "usher/protocol.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static bool is_missing(int directory, const char *name)
{
    struct stat status;
    return fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0;
}

/* A zone may lie in the home. What is there is the user's, and no seed is to touch it. */
static bool is_zone(int directory, const char *name)
{
    struct statx status;
    return statx(directory, name, AT_SYMLINK_NOFOLLOW, 0, &status) == 0 &&
           status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/* Not by path_open, whose openat2 would wait for the warden. */
static int enter(int directory, const char *name)
{
    return or_errno(openat(directory, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

/* -EXDEV if the name is in a zone. */
static int open_parent(const char *home, const char *name)
{
    AUTO_CLOSE int directory = or_errno(open(home, O_PATH | O_DIRECTORY | O_CLOEXEC));
    TRY(directory);
    for (const char *slash; (slash = strchr(name, '/')); name = slash + 1) {
        AUTO_FREE char *part = xmemdup(name, (size_t)(slash - name));
        AUTO_CLOSE int parent = TAKE_FD(directory);
        if (is_zone(parent, part))
            return -EXDEV;
        if (is_missing(parent, part) && mkdirat(parent, part, 0700) < 0 && errno != EEXIST)
            return negative(-errno);
        directory = enter(parent, part);
        TRY(directory);
    }
    return is_zone(directory, name) ? -EXDEV : TAKE_FD(directory);
}

/* By this the warden tells a seed from a file that the user may miss. */
static void stamp(int fd, const char *link)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {time(NULL) - 1, SEED_NANOSECONDS}};
    /* By a descriptor it is not trapped, which counts when a folder has thousands of files. */
    if (link)
        utimensat(fd, link, times, AT_SYMLINK_NOFOLLOW);
    else
        futimens(fd, times);
}

static int fill(int fd, const struct buf *content)
{
    TRY(write_all(fd, content->data, content->size));
    stamp(fd, NULL);
    return 0;
}

static int make(int directory, const char *name, const struct buf *content, mode_t mode)
{
    if (S_ISLNK(mode) && content->data) {
        TRY(or_errno(symlinkat(content->data, directory, name)));
        stamp(directory, name);
        return 0;
    }
    const mode_t mask = umask(0);
    AUTO_CLOSE int fd =
        or_errno(openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode & 0755));
    umask(mask);
    TRY(fd);
    const int result = fill(fd, content);
    if (result < 0)
        unlinkat(directory, name, 0);
    return result;
}

static bool holds(int directory, const char *name, const struct buf *content, mode_t mode)
{
    struct stat status;
    AUTO_BUF struct buf found = {0};
    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || status.st_mode != mode ||
        !content->size)
        return false;
    AUTO_CLOSE int fd = path_open(directory, name, O_RDONLY | O_NONBLOCK);
    return fd >= 0 && read_all(fd, content->size, &found) == 0 && found.size == content->size &&
           memcmp(found.data, content->data, found.size) == 0;
}

static char *spare_name(void)
{
    uint64_t suffix;
    if (getrandom(&suffix, sizeof suffix, 0) < 0)
        suffix = (uint64_t)getpid();
    return xprintf(".agentuser-%016" PRIx64, suffix);
}

static int replace(int directory, const char *name, const struct buf *content, mode_t mode)
{
    AUTO_FREE char *draft = spare_name();
    TRY(make(directory, draft, content, mode));
    const int result = or_errno(renameat(directory, draft, directory, name));
    if (result < 0)
        unlinkat(directory, draft, 0);
    return result;
}

/* Another context has a zone mounted on this name, so it must stay the same file. */
static int rewrite(int directory, const char *name, const struct buf *content)
{
    AUTO_CLOSE int fd = path_open(directory, name, O_WRONLY | O_TRUNC | O_NONBLOCK);
    return fd < 0 ? fd : fill(fd, content);
}

static void put_after_present(int directory, const char *name, struct buf *content)
{
    AUTO_BUF struct buf present = {0};
    AUTO_CLOSE int fd = path_open(directory, name, O_RDONLY | O_NONBLOCK);
    if (fd < 0 || read_all(fd, SETTING_BYTES, &present) < 0 || !present.size || !content->size)
        return;
    if (!memmem(present.data, present.size, content->data, content->size)) {
        buf_text(&present, "\n");
        buf_add(&present, content->data, content->size);
    }
    *content = TAKE(present, *content);
}

/* Without the view, a lasting home's directories are the user's and each file is its maker's. The
 * profile's other contexts must still read it, and nobody else can enter the home. */
static mode_t mode_in(int directory, mode_t mode)
{
    struct stat status;
    if (fstat(directory, &status) < 0 || status.st_uid == getuid())
        return mode;
    return mode | (mode & S_IXUSR ? 0055 : 0044);
}

/* Each call that could change a file waits for the warden, so this makes as few as it can. */
static int plant(const char *home, const char *name, int sealed, mode_t mode, bool appends)
{
    AUTO_FREE char *rooted = xprintf("/%s", name);
    if (!*name || !path_is_clean(rooted))
        return -EINVAL;
    AUTO_BUF struct buf content = {0};
    TRY(sealed_file_read_unsealed(sealed, SETTING_BYTES, &content));
    AUTO_CLOSE int directory = open_parent(home, name);
    TRY(directory);
    const char *last = path_name(rooted);
    mode = mode_in(directory, mode);
    if (appends)
        put_after_present(directory, last, &content);
    if (S_ISREG(mode) && holds(directory, last, &content, mode))
        return 0;
    int result = is_missing(directory, last) ? make(directory, last, &content, mode) : -EEXIST;
    if (result == -EEXIST)
        result = replace(directory, last, &content, mode);
    if (result == -EBUSY && S_ISREG(mode))
        result = rewrite(directory, last, &content);
    return result;
}

static int plant_or_fail(const char *name, int sealed, mode_t mode, bool appends)
{
    const char *home = getenv("HOME");
    if (!home)
        return fail(ENOENT, "cannot write %s: the agent has no home", name);
    int result = plant(home, name, sealed, mode, appends);
    if (result == -EXDEV)
        return 0;
    if (result == -EISDIR || result == -ENOTDIR || result == -ELOOP)
        return fail(result, "cannot write %s/%s: %m (remove what is in its way)", home, name);
    return result < 0 ? fail(result, "cannot write %s/%s: %m", home, name) : 0;
}

int seed_plant(const char *name, int sealed, bool is_link)
{
    return plant_or_fail(name, sealed, (is_link ? S_IFLNK : S_IFREG) | 0600, false);
}

int seed_append(const char *name, int sealed)
{
    return plant_or_fail(name, sealed, S_IFREG | 0600, true);
}

/* Opens the directory that is to hold `name`, as far as it exists. On the way it opens up what is
 * closed, and with `moves` it moves aside what is of the wrong type. */
static int clear_way(const char *name, bool moves)
{
    const char *home = getenv("HOME");
    AUTO_CLOSE int directory = home ? open(home, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    for (struct stat status; directory >= 0; name += strcspn(name, "/") + 1) {
        AUTO_FREE char *part = xmemdup(name, strcspn(name, "/"));
        const bool last = !strchr(name, '/');
        if (fstat(directory, &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU)
            (void)chmod(FD_NAME(directory), (status.st_mode & 0777) | S_IRWXU);
        if (strcmp(part, "..") == 0 || is_zone(directory, part) ||
            fstatat(directory, part, &status, AT_SYMLINK_NOFOLLOW) < 0)
            break;
        if (moves && S_ISDIR(status.st_mode) == last) {
            AUTO_FREE char *aside = spare_name();
            (void)renameat(directory, part, directory, aside);
        }
        if (last)
            return TAKE_FD(directory);
        AUTO_CLOSE int parent = TAKE_FD(directory);
        directory = enter(parent, part);
    }
    return -1;
}

/* With the folders that it leaves empty. */
static void take_away(const char *name)
{
    AUTO_FREE char *rest = xstrdup(name);
    for (int flags = 0;; flags = AT_REMOVEDIR) {
        AUTO_CLOSE int directory = clear_way(rest, false);
        char *slash = strrchr(rest, '/');
        if (directory < 0 || unlinkat(directory, slash ? slash + 1 : rest, flags) < 0 || !slash)
            return;
        *slash = '\0';
    }
}

int seed_carry(const char *name, int sealed, int kind)
{
    if (kind == CARRIED_GONE) {
        take_away(name);
        return 0;
    }
    AUTO_CLOSE int directory = clear_way(name, true);
    return plant_or_fail(name, sealed, S_IFREG | (kind == CARRIED_PROGRAM ? 0700 : 0600), false);
}

void seed_offer(const char *home, const char *name, const char *text)
{
    AUTO_CLOSE int directory = open_parent(home, name);
    AUTO_BUF struct buf content = {0};
    buf_text(&content, text);
    if (directory >= 0 && is_missing(directory, name))
        (void)make(directory, name, &content, S_IFREG | 0600);
}
