/* remove_tree of base/walk.h. It holds one directory open, and climbs back by "..". */
#include "base/walk.h"

#include "base/error.h"
#include "base/file.h"
#include "base/node.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* 0 when the name is gone; 1 if it is a directory that holds something. */
static int remove_name(int dirfd, const char *name)
{
    int result = or_errno(unlinkat(dirfd, name, 0));
    if (result == -EISDIR)
        result = or_errno(unlinkat(dirfd, name, AT_REMOVEDIR));
    if (result == -ENOTEMPTY || result == -EEXIST)
        return 1;
    return result == -ENOENT ? 0 : result;
}

static int enter(int dirfd, const char *name)
{
    const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    AUTO_CLOSE int fd = or_errno(openat(dirfd, name, flags));
    struct node node;
    TRY(fd);
    TRY(node_stat(fd, "", &node));
    if ((node.mode & S_IRWXU) != S_IRWXU)
        TRY(or_errno(chmod(FD_NAME(fd), S_IRWXU)));
    return reopen(fd, O_RDONLY | O_DIRECTORY);
}

/* Removes what it can at once. Gives the first directory that needs entering, or -1 for none. A
 * mount point is never entered, as removing it fails with EBUSY first. */
static int empty_directory(int fd, int *ret_inner)
{
    _Alignas(struct dirent64) char chunk[4096];
    *ret_inner = -1;
    for (int size; (size = or_errno(getdents64(fd, chunk, sizeof chunk))) != 0;) {
        TRY(size);
        for (int at = 0; at < size;) {
            const struct dirent64 *name = (const void *)(chunk + at);
            at += name->d_reclen;
            if (strcmp(name->d_name, ".") == 0 || strcmp(name->d_name, "..") == 0)
                continue;
            int full = remove_name(fd, name->d_name);
            TRY(full);
            if (full)
                return *ret_inner = enter(fd, name->d_name);
        }
    }
    return 0;
}

struct level {
    dev_t device;
    ino_t inode;
};

/* If the directory was moved meanwhile, ".." leads out of the tree. */
static int climb(int fd, const struct level *expected)
{
    struct stat status;
    AUTO_CLOSE int parent = or_errno(openat(fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    TRY(parent);
    TRY(or_errno(fstat(parent, &status)));
    const bool same = status.st_dev == expected->device && status.st_ino == expected->inode;
    return same ? TAKE_FD(parent) : -ESTALE;
}

int remove_tree(int dirfd, const char *name)
{
    int full = remove_name(dirfd, name);
    if (full <= 0)
        return full;
    AUTO_CLOSE int fd = enter(dirfd, name);
    AUTO_FREE struct level *above = NULL;
    for (size_t depth = 0;;) {
        struct stat here;
        int next;
        TRY(fd);
        TRY(or_errno(fstat(fd, &here)));
        TRY(empty_directory(fd, &next));
        if (next >= 0)
            *PUSH(above, depth) = (struct level){here.st_dev, here.st_ino};
        else if (depth > 0)
            next = climb(fd, &above[--depth]);
        else
            break;
        close(fd);
        fd = next;
    }
    full = remove_name(dirfd, name);
    return full > 0 ? -ENOTEMPTY : full;
}
