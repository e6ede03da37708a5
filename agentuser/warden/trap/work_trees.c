#include "warden/trap/work_trees.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#define LIST "/worktrees/"
#define LINK_PREFIX "gitdir: "

/* Opens, as O_PATH, what the one line of a regular file names after `prefix`. */
static int open_named(int file, const char *prefix, int directory)
{
    struct node node;
    if (node_stat(file, "", &node) < 0 || !S_ISREG(node.mode))
        return -EINVAL;
    AUTO_CLOSE int fd = reopen(file, O_RDONLY | O_NONBLOCK);
    AUTO_BUF struct buf text = {0};
    if (fd < 0 || read_all(fd, PATH_MAX, &text) < 0 || !text.data ||
        strncmp(text.data, prefix, strlen(prefix)) != 0)
        return -EINVAL;
    buf_cut(&text, strcspn(text.data, "\r\n"));
    return or_errno(openat(directory, text.data + strlen(prefix), O_PATH | O_CLOEXEC));
}

/* The work tree that a record names, to be freed, or NULL. The agent can write the record, so the
 * work tree must name it in turn: else the answer would tell which hidden files exist. */
static char *find_work_tree(const struct warden *warden, const char *record)
{
    AUTO_CLOSE int directory = path_open(AT_FDCWD, record, O_PATH | O_DIRECTORY);
    AUTO_CLOSE int file = directory < 0 ? directory : path_open(directory, "gitdir", O_PATH);
    AUTO_CLOSE int dot_git = file < 0 ? file : open_named(file, "", directory);
    AUTO_FREE char *path = dot_git < 0 ? NULL : read_link(AT_FDCWD, FD_NAME(dot_git));
    struct node node;
    if (!path || fnmatch("/*/.git", path, 0) != 0 || node_stat(dot_git, "", &node) < 0 ||
        node.uid != warden->who.owner.uid)
        return NULL;
    AUTO_FREE char *top = path_parent(path);
    AUTO_CLOSE int top_fd = path_open(AT_FDCWD, top, O_PATH | O_DIRECTORY);
    AUTO_CLOSE int back = top_fd < 0 ? top_fd : open_named(dot_git, LINK_PREFIX, top_fd);
    AUTO_FREE char *named = back < 0 ? NULL : read_link(AT_FDCWD, FD_NAME(back));
    return named && strcmp(named, record) == 0 ? TAKE_PTR(top) : NULL;
}

int work_trees_check_removal(const struct trapped_call *call, const struct resolved_name *spot)
{
    const char *end = NULL;
    for (const char *at = spot->path; (at = strstr(at, LIST)); at++)
        end = strchr(at + strlen(LIST), '/') ?: end;
    /* Git's upkeep locks files there. */
    if (!end || fnmatch("*.lock", spot->name, 0) == 0)
        return 0;
    AUTO_FREE char *record = xmemdup(spot->path, (size_t)(end - spot->path));
    AUTO_FREE char *top = find_work_tree(call->warden, record);
    const struct open_zone *zone = top ? zones_at(&call->warden->zones, top) : NULL;
    if (!zone || zone_is_shown(zone))
        return 0;
    return fail(EBUSY, "it belongs to your work tree %s, which the agent cannot see", top);
}
