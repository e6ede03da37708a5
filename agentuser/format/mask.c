#include "format/mask.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FILLED = 1 << 16 };

/* Git takes a file for unchanged by its size, its time and whether it is executable. */
static int open_alike(const char *directory, const struct node *node)
{
    AUTO_FREE char *path =
        xprintf("%s/mask-%" PRId64 "-%" PRId64, directory, node->device, node->inode);
    const size_t size = node->size > 0 && node->size <= MOST_FILLED ? (size_t)node->size : 0;
    AUTO_FREE char *lines = memset(xcalloc(1, size + 1), '\n', size);
    const struct timespec exact = {node->mtime / NANOSECONDS,
                                   node->mtime > 0 ? node->mtime % NANOSECONDS : 0};
    AUTO_CLOSE int fd = or_errno(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0));
    TRY(fd);
    TRY(write_all(fd, lines, size));
    TRY(or_errno(fchmod(fd, node->mode & S_IXUSR ? 0555 : 0444)));
    TRY(or_errno(futimens(fd, (struct timespec[]){exact, exact})));
    return reopen(fd, O_PATH);
}

char *mask_relay_path(const char *socket)
{
    /* FNV-1a, since every process must come to the same name. */
    uint64_t hash = 0xcbf29ce484222325;
    for (; *socket; socket++)
        hash = (hash ^ (unsigned char)*socket) * 0x100000001b3;
    return xprintf(RELAY_DIR "/.agentuser-%016" PRIx64, hash);
}

static int open_link(const char *directory, const char *socket)
{
    AUTO_FREE char *target = mask_relay_path(socket),
                   *path = path_join(directory, path_name(target));
    if (symlink(target, path) < 0 && errno != EEXIST)
        return or_errno(-1);
    return or_errno(open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

int mask_open(const char *directory, const struct open_zone *zone)
{
    if (zone->flags & ZONE_FORWARDED && S_ISSOCK(zone->node.mode))
        return open_link(directory, zone->path);
    if (zone->flags & ZONE_ALIKE)
        return open_alike(directory, &zone->node);
    const bool blank = zone->flags & ZONE_BLANK;
    AUTO_FREE char *path = xprintf("%s/%s", directory, blank ? "blank" : "mask");
    return or_errno(open(path, O_RDONLY | O_CREAT | O_CLOEXEC, blank ? 0444 : 0));
}
