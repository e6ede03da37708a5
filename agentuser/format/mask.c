#include "format/mask.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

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

int mask_open(const char *directory, const struct open_zone *zone)
{
    if (zone->flags & ZONE_ALIKE)
        return open_alike(directory, &zone->node);
    const bool blank = zone->flags & ZONE_BLANK;
    AUTO_FREE char *path = xprintf("%s/%s", directory, blank ? "blank" : "mask");
    return or_errno(open(path, O_RDONLY | O_CREAT | O_CLOEXEC, blank ? 0444 : 0));
}
