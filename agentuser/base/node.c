#include "base/node.h"

#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "base/text.h"

#include <endian.h>
#include <fcntl.h>
#include <linux/btrfs_tree.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

static int64_t nanoseconds(struct statx_timestamp time)
{
    const int64_t limit = INT64_MAX / NANOSECONDS - 1;
    int64_t seconds = time.tv_sec > limit ? limit : time.tv_sec < -limit ? -limit : time.tv_sec;
    return seconds * NANOSECONDS + time.tv_nsec;
}

/* What we need to know of a file system that has no block device of its own. */
struct system {
    unsigned minor;
    bool is_overlay; /* A birth time changes there when a file is first changed. */
    int64_t volume;
};

static struct system system_of(int dirfd, const char *name, const struct statx *status)
{
    static _Thread_local struct system known[8];
    struct system *slot = &known[status->stx_dev_minor % COUNT(known)];
    if (!(status->stx_mask & STATX_BTIME) || status->stx_dev_major != 0)
        return (struct system){0};
    if (slot->minor != status->stx_dev_minor) {
        AUTO_CLOSE int fd = *name ? openat(dirfd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
        struct statfs found;
        if (fstatfs(fd >= 0 ? fd : dirfd, &found) < 0)
            return (struct system){0};
        int64_t id;
        memcpy(&id, &found.f_fsid, sizeof id);
        *slot = (struct system){status->stx_dev_minor, found.f_type == OVERLAYFS_SUPER_MAGIC,
                                found.f_type == BTRFS_SUPER_MAGIC ? id | INT64_MIN : 0};
        /* The name has gone, and its directory may lie on another. */
        if (*name && fd < 0)
            return TAKE(*slot, (struct system){0});
    }
    return *slot;
}

int node_stat(int dirfd, const char *name, struct node *ret)
{
    struct statx status;
    *ret = (struct node){0};
    if (statx(dirfd, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT,
              STATX_BASIC_STATS | STATX_BTIME, &status) < 0)
        return errno == ENOENT ? 0 : or_errno(-1);
    const struct system system = system_of(dirfd, name, &status);
    *ret = (struct node){
        .mode = status.stx_mode,
        .uid = status.stx_uid,
        .gid = status.stx_gid,
        .links = status.stx_nlink,
        .device = (int64_t)makedev(status.stx_dev_major, status.stx_dev_minor),
        .inode = (int64_t)status.stx_ino,
        .birth =
            status.stx_mask & STATX_BTIME && !system.is_overlay ? nanoseconds(status.stx_btime) : 0,
        .volume = system.volume,
        .size = (int64_t)status.stx_size,
        .mtime = nanoseconds(status.stx_mtime),
        .atime = nanoseconds(status.stx_atime),
        .changed = nanoseconds(status.stx_ctime),
        .allocated = (int64_t)status.stx_blocks * S_BLKSIZE,
    };
    return 0;
}

void node_add_xattr(struct buf *extra, const struct xattr *xattr)
{
    uint32_t size = htole32((uint32_t)xattr->size);
    buf_add(extra, xattr->name, strlen(xattr->name) + 1);
    buf_add(extra, &size, sizeof size);
    buf_add(extra, xattr->value, xattr->size);
}

/* The call on a descriptor is the quicker, but O_PATH needs the one on a name. */
static int list_names(int fd, char *names, size_t size)
{
    int got = or_errno(flistxattr(fd, names, size));
    return got == -EBADF ? or_errno(listxattr(FD_NAME(fd), names, size)) : got;
}

static int get_value(int fd, const char *name, char *value, size_t size)
{
    int got = or_errno(fgetxattr(fd, name, value, size));
    return got == -EBADF ? or_errno(getxattr(FD_NAME(fd), name, value, size)) : got;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int read_xattrs(int fd, struct buf *out)
{
    /* The kernel allocates as much as it is offered, so start small. */
    enum { SMALL = 256 };
    char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
    int size = list_names(fd, names, SMALL);
    if (size == -ERANGE)
        size = list_names(fd, names, sizeof names);
    if (size <= 0)
        return size == -EOPNOTSUPP ? 0 : size;
    AUTO_FREE const char **kept = NULL;
    size_t count = 0;
    for (const char *name = names; name < names + size; name += strlen(name) + 1)
        if (!strncmp(name, "user.", 5) || !strcmp(name, ACL_XATTR) ||
            !strcmp(name, DEFAULT_ACL_XATTR))
            *PUSH(kept, count) = name;
    if (count > 1)
        qsort(kept, count, sizeof *kept, compare_names);
    for (size_t i = 0; i < count; i++) {
        int got = get_value(fd, kept[i], value, SMALL);
        if (got == -ERANGE)
            got = get_value(fd, kept[i], value, sizeof value);
        if (got >= 0)
            node_add_xattr(out, &(struct xattr){kept[i], value, (size_t)got});
        else if (got != -ENODATA)
            return got;
    }
    return 0;
}

int node_read_extra(int fd, struct node *node, struct buf *storage)
{
    int result = 0;
    buf_cut(storage, 0);
    if (S_ISLNK(node->mode)) {
        AUTO_FREE char *target = read_link(fd, "");
        if (!target)
            return or_errno(-1);
        buf_text(storage, target);
    } else if (node->mode) {
        result = read_xattrs(fd, storage);
    }
    node->extra = storage->data;
    node->extra_size = storage->size;
    return result;
}

bool node_next_xattr(const struct node *node, size_t *offset, struct xattr *ret)
{
    uint32_t size;
    if (*offset >= node->extra_size)
        return false;
    const char *name = node->extra + *offset;
    size_t left = node->extra_size - *offset;
    size_t head = strnlen(name, left) + 1 + sizeof size;
    if (head > left)
        return false;
    memcpy(&size, name + head - sizeof size, sizeof size);
    size = le32toh(size);
    if (size > left - head)
        return false;
    *ret = (struct xattr){name, name + head, size};
    *offset += head + size;
    return true;
}

bool node_was_dated(const struct node *node, int64_t time)
{
    return node->mtime < time - FILE_CLOCK_LAG || node->mtime > node->changed;
}

uint64_t inode_key(const struct node *node)
{
    const int64_t identity[] = {node->inode, node->birth};
    return hash_bytes(0, identity, sizeof identity);
}

bool node_is_deleted(int fd)
{
    struct node node;
    return node_stat(fd, "", &node) == 0 && !node.links;
}

bool node_is_subvolume(const struct node *node)
{
    return node->volume && S_ISDIR(node->mode) && node->inode == BTRFS_FIRST_FREE_OBJECTID;
}

bool node_is_frozen(int dirfd, const char *name)
{
    struct node node;
    struct statfs system;
    if (node_stat(dirfd, name, &node) < 0 || !node_is_subvolume(&node))
        return false;
    /* A whole file system that is read-only may well be writable again later. */
    return faccessat(dirfd, name, W_OK, AT_EACCESS | AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) < 0 &&
           errno == EROFS && fstatfs(dirfd, &system) == 0 && !(system.f_flags & ST_RDONLY);
}
