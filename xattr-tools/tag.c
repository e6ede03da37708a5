#include "xattr-tools/tag.h"

#include "base/error.h"
#include "base/file.h"

#include <sys/xattr.h>

int tag_get(int fd, char ret[UUID_SIZE])
{
    int size = or_errno(fgetxattr(fd, TAG_XATTR, ret, UUID_SIZE - 1));
    if (size == -EBADF)
        size = or_errno(getxattr(FD_NAME(fd), TAG_XATTR, ret, UUID_SIZE - 1));
    if (size < 0)
        return size == -EOPNOTSUPP ? -ENODATA : size == -ERANGE ? -EBADMSG : size;
    ret[size] = '\0';
    return is_uuid(ret) ? 0 : -EBADMSG;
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
