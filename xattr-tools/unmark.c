/* agentuser-tag clear --mark: the user's word that files hold nothing sensitive. */
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/walk.h"
#include "survey/marked.h"
#include "terminal/output.h"
#include "xattr-tools/tag.h"
#include "xattr-tools/tool.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

/* Gives WALK_ENTER for a directory. */
static int unmark(int fd, const char *path)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return fail(errno, "cannot look at %s: %m", path);
    if (S_ISREG(status.st_mode) && getxattr(FD_NAME(fd), MARK_XATTR, NULL, 0) >= 0 &&
        removexattr(FD_NAME(fd), MARK_XATTR) < 0)
        return fail(errno, "cannot lift the mark of %s: %m (make it writable first)", path);
    return S_ISDIR(status.st_mode) ? WALK_ENTER : 0;
}

static int visit(const struct walk_entry *entry, void *data)
{
    (void)data;
    AUTO_CLOSE int fd = path_open(entry->dirfd, entry->name, O_PATH);
    return fd < 0 ? fail(fd, "cannot open %s: %m", entry->path) : unmark(fd, entry->path);
}

static int unmark_tree(const char *path)
{
    AUTO_CLOSE int fd = tool_open(path, 0);
    TRY(fd);
    int result = unmark(fd, path);
    if (result == WALK_ENTER)
        result = walk_tree(fd, path, &(struct walk){.visit = visit});
    TRY(result);
    AUTO_FREE char *real = read_link(AT_FDCWD, FD_NAME(fd));
    return real ? marked_forget(real) : 0;
}

int tool_unmark(const struct order *order)
{
    int status = EXIT_SUCCESS;
    for (char **path = order->paths; *path; path++)
        if (unmark_tree(*path) < 0)
            status = report_failure();
    return status;
}
