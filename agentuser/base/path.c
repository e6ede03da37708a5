#include "base/path.h"

#include "base/error.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool path_is_clean(const char *path)
{
    if (strcmp(path, "/") == 0)
        return true;
    if (*path != '/')
        return false;
    while (*path++) {
        size_t length = strcspn(path, "/");
        if (length <= 2 && strspn(path, ".") == length)
            return false;
        path += length;
    }
    return true;
}

const char *path_below(const char *top, const char *path)
{
    size_t length = top[1] ? strlen(top) : 0;
    if (strncmp(top, path, length) != 0)
        return NULL;
    if (path[length] == '/')
        return path + length + 1;
    return path[length] ? NULL : path + length;
}

char *path_join(const char *directory, const char *name)
{
    size_t length = strlen(directory), name_size = strlen(name) + 1;
    char *path = xrealloc(NULL, length + 1 + name_size);
    memcpy(path, directory, length + 1);
    if (length && *name && path[length - 1] != '/')
        path[length++] = '/';
    memcpy(path + length, name, name_size);
    return path;
}

char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash != path ? xmemdup(path, (size_t)(slash - path)) : xstrdup("/");
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static int rank(char byte)
{
    if (byte == '/')
        return 1;
    return byte ? (unsigned char)byte + 1 : 0;
}

int path_compare(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return rank(*a) - rank(*b);
}

/* For paths past PATH_MAX, and where openat2 is filtered, as it is inside a context. */
static int open_by_parts(int dirfd, const char *path, int flags)
{
    const int pass = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    AUTO_FREE char *copy = xstrdup(path);
    AUTO_CLOSE int opened = -1;
    /* The first name keeps its slash, so that the root need not be opened. */
    char *part = copy;
    for (;;) {
        char *end = strchrnul(part + strspn(part, "/"), '/'), *next = end + strspn(end, "/");
        const bool last = !*next;
        *end = '\0';
        const int inner = or_errno(openat(dirfd, part, last ? flags : pass));
        if (last || inner < 0)
            return inner;
        close_at(&opened);
        dirfd = opened = inner;
        part = next;
    }
}

int path_open(int dirfd, const char *path, int flags)
{
    if (!*path)
        path = ".";
    flags |= O_NOFOLLOW | O_CLOEXEC;
    struct open_how how = {.flags = (unsigned)flags, .resolve = RESOLVE_NO_SYMLINKS};
    int fd = or_errno(syscall(SYS_openat2, dirfd, path, &how, sizeof how));
    if (fd == -ENOSYS || fd == -EPERM || fd == -ENAMETOOLONG)
        return open_by_parts(dirfd, path, flags);
    return fd;
}

bool paths_lie_below(const char *top, const struct strings *paths)
{
    for (size_t i = 0; i < paths->count; i++) {
        const char *rest = path_below(top, paths->item[i]);
        if (rest && *rest)
            return true;
    }
    return false;
}
