#include "xattr-tools/tag.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Linux 6.13. New calls have the same distance from each other on every architecture. */
#ifndef SYS_getxattrat
#define SYS_getxattrat (SYS_openat2 + 27)
#endif

static int check_tag(int size, char tag[UUID_SIZE])
{
    if (size < 0)
        return size == -EOPNOTSUPP ? -ENODATA : size == -ERANGE ? -EBADMSG : size;
    tag[size] = '\0';
    return is_uuid(tag) ? 0 : -EBADMSG;
}

int tag_get(int fd, char ret[UUID_SIZE])
{
    int size = or_errno(fgetxattr(fd, TAG_XATTR, ret, UUID_SIZE - 1));
    if (size == -EBADF)
        size = or_errno(getxattr(FD_NAME(fd), TAG_XATTR, ret, UUID_SIZE - 1));
    return check_tag(size, ret);
}

int tag_get_at(int dirfd, const char *name, const char *path, char ret[UUID_SIZE])
{
    static atomic_bool by_path;
    int size;
    if (!by_path) {
        struct {
            uint64_t value;
            uint32_t size, flags;
        } into = {(uintptr_t)ret, UUID_SIZE - 1, 0};
        size = or_errno(syscall(SYS_getxattrat, dirfd, name, AT_SYMLINK_NOFOLLOW, TAG_XATTR, &into,
                                sizeof into));
        if (size != -ENOSYS && size != -EPERM) /* the latter from a container's filter */
            return check_tag(size, ret);
        by_path = true;
    }
    size = or_errno(lgetxattr(path, TAG_XATTR, ret, UUID_SIZE - 1));
    if (size != -ENAMETOOLONG)
        return check_tag(size, ret);
    AUTO_CLOSE int fd = path_open(dirfd, name, O_PATH);
    return fd < 0 ? fd : tag_get(fd, ret);
}

int tag_set(int fd, const char *context)
{
    int result = or_errno(fsetxattr(fd, TAG_XATTR, context, UUID_SIZE - 1, 0));
    if (result == -EBADF)
        result = or_errno(setxattr(FD_NAME(fd), TAG_XATTR, context, UUID_SIZE - 1, 0));
    return result;
}

int tag_clear(int fd)
{
    int result = or_errno(fremovexattr(fd, TAG_XATTR));
    if (result == -EBADF)
        result = or_errno(removexattr(FD_NAME(fd), TAG_XATTR));
    return result == -ENODATA || result == -EOPNOTSUPP ? 0 : result;
}
