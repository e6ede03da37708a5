#include "xattr-tools/tool.h"

#include "base/error.h"
#include "base/path.h"

#include <fcntl.h>

int tool_open(const char *path, int flags)
{
    int fd = or_errno(open(path, O_PATH | O_CLOEXEC | flags));
    if (fd == -ENAMETOOLONG)
        fd = path_open(AT_FDCWD, path, O_PATH);
    return fd < 0 ? fail(fd, "cannot open %s: %m", path) : fd;
}

int tool_fail_to_read(int error, const char *path)
{
    if (error == -EBADMSG)
        return fail(error, "the tag of %s is not a UUID (agentuser-tag clear removes it)", path);
    return fail(error, "cannot read the tag of %s: %m", path);
}
