#include "plant.h"

#include "base/file.h"
#include "dice.h"
#include "draw.h"

#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MOST_DIRECTORIES = 7 };

static void check(long result, const char *path)
{
    if (result < 0)
        err(2, "cannot plant %s", path);
}

static void make_file(const char *path)
{
    AUTO_CLOSE int fd = creat(path, 0600);
    check(fd, path);
    for (int64_t lines = ONE_OF(0, 1, 1, 3, 700); lines > 0; lines--)
        check(dprintf(fd, "%u\n", below(1000000)), path);
}

static void make_symlink(const char *path, const char *name, const char *tree)
{
    struct argument drawn = {0};
    draw_target(&drawn);
    AUTO_FREE char *target = call_expand(one_in(6) ? name : drawn.text, tree);
    check(symlink(target, path), path);
}

/* One of the user's other groups, if there is any. */
static gid_t other_group(void)
{
    gid_t groups[64];
    for (int i = getgroups(COUNT(groups), groups); i-- > 0;)
        if (groups[i] != getgid())
            return groups[i];
    return getgid();
}

static void set_attributes(const char *path)
{
    struct stat status;
    check(lstat(path, &status), path);
    const bool directory = S_ISDIR(status.st_mode);
    if (one_in(6))
        check(lchown(path, (uid_t)-1, other_group()), path);
    if ((directory || S_ISREG(status.st_mode)) && one_in(2) && status.st_mode & S_IWUSR)
        check(setxattr(path, "user.a", "old", 3, 0), path);
    if (directory && one_in(8)) {
        char acl[ACL_SIZE];
        acl_of_mode(0775, acl);
        check(setxattr(path, "system.posix_acl_default", acl, sizeof acl, 0), path);
    }
    mode_t mode = draw_permissions(directory);
    if (one_in(directory ? 3 : 15))
        mode |= ONE_OF(S_ISGID, S_ISVTX);
    if (!S_ISLNK(status.st_mode))
        check(chmod(path, mode), path);
}

static void set_times(const char *path)
{
    struct timespec times[2];
    for (size_t i = 0; i < COUNT(times); i++) {
        times[i].tv_sec = 900000000 + below(1000000);
        times[i].tv_nsec = below(1000000000);
    }
    check(utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW), path);
}

void plant(uint64_t seed, const char *tree)
{
    CLEANUP(strings_free) struct strings all = {0}, directories = {0}, files = {0};
    dice_seed(seed);
    strings_add(&directories, ".");
    for (size_t i = 0; i < directories.count; i++) {
        for (size_t j = 0; j < NAMES; j++) {
            if (one_in(i ? 2 : 5))
                continue;
            AUTO_FREE char *name = call_expand(names[j], tree);
            AUTO_FREE char *path = xprintf("%s/%s", directories.item[i], name);
            if (one_in(i ? 4 : 2) && directories.count < MOST_DIRECTORIES) {
                check(mkdir(path, 0700), path);
                strings_add(&directories, path);
            } else if (one_in(4)) {
                make_symlink(path, name, tree);
            } else if (one_in(10)) {
                check(mkfifo(path, 0600), path);
            } else if (one_in(6) && files.count > 0) {
                check(link(files.item[below(files.count)], path), path);
            } else {
                make_file(path);
                strings_add(&files, path);
            }
            strings_add(&all, path);
        }
    }
    for (size_t i = all.count; i-- > 0;) {
        set_attributes(all.item[i]);
        set_times(all.item[i]);
    }
    set_times(".");
}
