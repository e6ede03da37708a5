#include "base/reach.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static struct reach_help helper;

void reach_set_help(struct reach_help help)
{
    helper = help;
}

int reach_step(int dirfd, const char *name)
{
    const int fd = path_open(dirfd, name, O_PATH);
    return fd == -EACCES && helper.step ? helper.step(dirfd, name) : fd;
}

/* Only a file's owner may ask this, so it can fail. */
static int spare_atime(int fd, int flags)
{
    if (fd >= 0 && !(flags & O_PATH))
        fcntl(fd, F_SETFL, flags | O_NOATIME);
    return fd;
}

int reach_plainly(int dirfd, const char *path, int flags)
{
    return spare_atime(path_open(dirfd, path, flags), flags);
}

int reach(int dirfd, const char *path, int flags)
{
    int fd = reach_plainly(dirfd, path, flags);
    if (fd != -EACCES)
        return fd;
    AUTO_FREE char *copy = xstrdup(path);
    AUTO_CLOSE int at = reach_step(dirfd, *path == '/' ? "/" : ".");
    char *rest = NULL;
    for (char *part = strtok_r(copy, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
        TRY(at);
        int next = strcmp(part, "..") == 0 ? -EACCES : reach_step(at, part);
        close(at);
        at = next;
    }
    return at < 0 || flags == O_PATH ? TAKE_FD(at) : reach_reopen(at, flags);
}

int reach_reopen(int fd, int flags)
{
    const int opened = reopen(fd, flags);
    return spare_atime(opened == -EACCES && helper.reopen ? helper.reopen(fd) : opened, flags);
}
