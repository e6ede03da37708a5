#include "root/grant/closed.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/reach.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

static uid_t user, agent;

void closed_set_owners(const struct identity *who)
{
    user = who->owner.uid;
    agent = who->account.uid;
    reach_set_help((struct reach_help){closed_step, closed_reopen});
}

bool is_kernel_interface(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) < 0 || system.f_type == PROC_SUPER_MAGIC ||
           system.f_type == SYSFS_MAGIC || system.f_type == DEVPTS_SUPER_MAGIC ||
           system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC;
}

bool closed_is_owned(int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return false;
    return (status.st_uid == user || status.st_uid == agent) && !is_kernel_interface(fd);
}

int closed_step(int dirfd, const char *name)
{
    if (strchr(name, '/') || strcmp(name, "..") == 0 || !closed_is_owned(dirfd))
        return -EACCES;
    ACTING_AS(ROOT);
    return path_open(dirfd, name, O_PATH);
}

int closed_reopen(int fd)
{
    if (!closed_is_owned(fd))
        return -EACCES;
    ACTING_AS(ROOT);
    return reopen(fd, O_RDONLY | O_NONBLOCK);
}

/* A handle is opened through some directory of its file system. */
static int nearest_directory(const char *path)
{
    AUTO_FREE char *parent = xstrdup(path);
    int fd;
    while ((fd = reach(AT_FDCWD, parent, O_RDONLY | O_DIRECTORY)) < 0 && parent[1]) {
        AUTO_FREE char *below = parent;
        parent = path_parent(below);
    }
    return fd;
}

int closed_find_moved(const struct item *item)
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
