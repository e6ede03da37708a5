/* try-rights [--delete] PATH...
 * Tries each act on each path of a random-tree, and prints "ACT PATH" for those that the kernel
 * allows. It leaves the tree as it was, unless --delete has it try to delete each file too. */
#include "base/path.h"

#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void report(const char *act, const char *path, bool allowed)
{
    if (allowed)
        printf("%s %s\n", act, path);
}

static bool opens(const char *path, int flags)
{
    AUTO_CLOSE int fd = open(path, flags, 0600);
    return fd >= 0;
}

static bool creates_in(const char *path)
{
    AUTO_FREE char *name = path_join(path, "new");
    if (!opens(name, O_WRONLY | O_CREAT | O_EXCL))
        return false;
    if (unlink(name) < 0)
        err(1, "cannot remove my own %s", name);
    return true;
}

static bool renames(const char *path)
{
    AUTO_FREE char *other = xprintf("%s.moved", path);
    if (rename(path, other) < 0)
        return false;
    if (rename(other, path) < 0)
        err(1, "cannot move %s back", other);
    return true;
}

static bool is_directory(const char *path)
{
    return path_name(path)[0] == 'd';
}

static void try_path(const char *path)
{
    if (is_directory(path)) {
        AUTO_FREE char *inside = path_join(path, ".");
        report("list", path, opens(path, O_RDONLY | O_DIRECTORY));
        report("enter", path, opens(inside, O_PATH));
        report("create", path, creates_in(path));
    } else {
        report("read", path, opens(path, O_RDONLY));
        report("write", path, opens(path, O_WRONLY));
    }
    report("rename", path, renames(path));
}

int main(int argc, char **argv)
{
    bool deleting = argc > 1 && strcmp(argv[1], "--delete") == 0;
    for (int i = 1 + deleting; i < argc; i++)
        try_path(argv[i]);
    for (int i = 2; deleting && i < argc; i++)
        if (!is_directory(argv[i]))
            report("delete", argv[i], unlink(argv[i]) == 0);
    return 0;
}
