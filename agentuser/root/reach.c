#include "root/reach.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static uid_t owners[2];

void reach_owners(uid_t user, uid_t agent)
{
    owners[0] = user;
    owners[1] = agent;
}

bool reach_is_owner(uid_t uid)
{
    return uid == owners[0] || uid == owners[1];
}

static bool is_owned(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && reach_is_owner(status.st_uid);
}

static int step(int dirfd, const char *name)
{
    int fd = path_open(dirfd, name, O_PATH);
    if (fd != -EACCES || !is_owned(dirfd))
        return fd;
    ACTING_AS(ROOT);
    return path_open(dirfd, name, O_PATH);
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
    AUTO_CLOSE int at = step(dirfd, *path == '/' ? "/" : ".");
    char *rest = NULL;
    for (char *part = strtok_r(copy, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
        TRY(at);
        int next = strcmp(part, "..") == 0 ? -EACCES : step(at, part);
        close(at);
        at = next;
    }
    return at < 0 || flags == O_PATH ? TAKE_FD(at) : reach_reopen(at, flags);
}

int reach_reopen(int fd, int flags)
{
    int opened = reopen(fd, flags);
    if (opened != -EACCES || !is_owned(fd))
        return spare_atime(opened, flags);
    ACTING_AS(ROOT);
    return spare_atime(reopen(fd, flags), flags);
}

int reach_stat(int dirfd, const char *name, struct node *ret)
{
    int result = node_stat(dirfd, name, ret);
    if (result != -EACCES)
        return result;
    AUTO_CLOSE int fd = step(dirfd, name);
    return fd >= 0 ? node_stat(fd, "", ret) : fd == -ENOENT ? 0 : fd;
}

int reach_extra(int fd, struct node *node, struct buf *storage)
{
    int result = node_read_extra(fd, node, storage);
    if (result != -EACCES || !is_owned(fd))
        return result == -EACCES ? 0 : result;
    ACTING_AS(ROOT);
    return node_read_extra(fd, node, storage);
}

int reach_to_examine(int dirfd, const char *name, const struct node *node)
{
    const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    if (S_ISREG(node->mode) || S_ISDIR(node->mode)) {
        int fd = or_errno(openat(dirfd, name, flags | O_NOFOLLOW));
        if (fd >= 0 || fd == -ENOENT)
            return fd;
    }
    AUTO_CLOSE int held = step(dirfd, name);
    struct stat status;
    bool regular = held >= 0 && fstat(held, &status) == 0 && S_ISREG(status.st_mode);
    int fd = regular ? reach_reopen(held, flags) : -1;
    return fd >= 0 ? fd : TAKE_FD(held);
}

/* A handle is opened through some directory of its file system. */
static int nearest_directory(const char *path)
{
    AUTO_FREE char *parent = xstrdup(path);
    for (;;) {
        int fd = reach(AT_FDCWD, parent, O_RDONLY | O_DIRECTORY);
        if (fd >= 0 || !parent[1])
            return fd;
        char *next = path_parent(parent);
        free(parent);
        parent = next;
    }
}

int reach_moved(const struct item *item)
{
    AUTO_CLOSE int near = nearest_directory(item->path);
    TRY(near);
    if (item->system && item->system != system_id(near))
        return -ENODEV;
    if (item->handle_size == 0)
        return -EOPNOTSUPP;
    AUTO_FREE struct file_handle *handle = xcalloc(1, sizeof *handle + item->handle_size);
    handle->handle_bytes = (unsigned)item->handle_size;
    handle->handle_type = item->handle_type;
    memcpy(handle->f_handle, item->handle, item->handle_size);
    ACTING_AS(ROOT);
    AUTO_CLOSE int fd = or_errno(open_by_handle_at(near, handle, O_PATH | O_CLOEXEC));
    struct node node;
    TRY(fd);
    TRY(node_stat(fd, "", &node));
    return inode_key(&node) == inode_key(&item->node) ? TAKE_FD(fd) : -ESTALE;
}
