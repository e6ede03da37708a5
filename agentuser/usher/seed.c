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
        directory = path_open(parent, part, O_PATH | O_DIRECTORY);
        TRY(directory);
    }
    return is_zone(directory, name) ? -EXDEV : TAKE_FD(directory);
}

/* By this the warden tells a seed from a file that the user may miss. */
static void stamp(int directory, const char *name)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {time(NULL) - 1, SEED_NANOSECONDS}};
    utimensat(directory, name, times, AT_SYMLINK_NOFOLLOW);
}

static int make(int directory, const char *name, const struct buf *content, bool is_link)
{
    if (is_link && content->data)
        return or_errno(symlinkat(content->data, directory, name));
    AUTO_CLOSE int fd =
        or_errno(openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    TRY(fd);
    const int result = write_all(fd, content->data, content->size);
    if (result < 0)
        unlinkat(directory, name, 0);
    return result;
}

static bool holds(int directory, const char *name, const struct buf *content)
{
    struct stat status;
    AUTO_BUF struct buf found = {0};
    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        status.st_mode != (S_IFREG | 0600) || !content->size)
        return false;
    AUTO_CLOSE int fd = path_open(directory, name, O_RDONLY | O_NONBLOCK);
    return fd >= 0 && read_all(fd, content->size, &found) == 0 && found.size == content->size &&
           memcmp(found.data, content->data, found.size) == 0;
}

static int replace(int directory, const char *name, const struct buf *content, bool is_link)
{
    uint64_t suffix;
    TRY(or_errno(getrandom(&suffix, sizeof suffix, 0)));
    AUTO_FREE char *draft = xprintf(".agentuser-%016" PRIx64, suffix);
    TRY(make(directory, draft, content, is_link));
    const int result = or_errno(renameat(directory, draft, directory, name));
    if (result < 0)
        unlinkat(directory, draft, 0);
    return result;
}

/* Each call that could change a file waits for the warden, so this makes as few as it can. */
static int plant(const char *home, const char *name, int sealed, bool is_link)
{
    AUTO_FREE char *rooted = xprintf("/%s", name);
    if (!*name || !path_is_clean(rooted))
        return -EINVAL;
    AUTO_BUF struct buf content = {0};
    TRY(sealed_file_read_unsealed(sealed, SETTING_BYTES, &content));
    AUTO_CLOSE int directory = open_parent(home, name);
    TRY(directory);
    const char *last = path_name(rooted);
    if (!is_link && holds(directory, last, &content))
        return 0;
    int result = is_missing(directory, last) ? make(directory, last, &content, is_link) : -EEXIST;
    if (result == -EEXIST)
        result = replace(directory, last, &content, is_link);
    if (result == 0)
        stamp(directory, last);
    return result;
}

int seed_plant(const char *name, int sealed, bool is_link)
{
    const char *home = getenv("HOME");
    if (!home)
        return fail(ENOENT, "cannot write %s: the agent has no home", name);
    int result = plant(home, name, sealed, is_link);
    if (result == -EXDEV)
        return 0;
    if (result == -EISDIR || result == -ENOTDIR || result == -ELOOP)
        return fail(result, "cannot write %s/%s: %m (remove what is in its way)", home, name);
    return result < 0 ? fail(result, "cannot write %s/%s: %m", home, name) : 0;
}

void seed_offer(const char *name, const char *text)
{
    const char *home = getenv("HOME");
    AUTO_CLOSE int directory = home ? open_parent(home, name) : -1;
    AUTO_BUF struct buf content = {0};
    buf_text(&content, text);
    if (directory >= 0 && is_missing(directory, name) &&
        make(directory, name, &content, false) == 0)
        stamp(directory, name);
}
