#include "warden/guard/copies.h"

#include "base/error.h"
#include "base/walk.h"
#include "format/reply.h"
#include "warden/access/files.h"
#include "warden/access/monitor.h"
#include "warden/grant/table.h"
#include "warden/look/locate.h"
#include "warden/record/guarded.h"

#include <fcntl.h>

static struct warden *warden;
static int directory = -1;
static bool have_worked, cannot_work;

void copies_start(struct warden *context)
{
    warden = context;
}

int copies_fd(void)
{
    if (directory < 0 && mkdirat(warden->store, COPIES_NAME, 0700) < 0 && errno == EEXIST &&
        remove_tree(warden->store, COPIES_NAME) == 0)
        mkdirat(warden->store, COPIES_NAME, 0700);
    if (directory < 0)
        directory = reach(warden->store, COPIES_NAME, O_PATH);
    return directory;
}

char *copies_new_name(void)
{
    static unsigned serial;
    return xprintf("%u", serial++);
}

void copies_remove(void)
{
    close_at(&directory);
    (void)remove_tree(warden->store, COPIES_NAME);
}

/* A gate would not hear of the reading of a copy. */
bool copies_can_cover(const char *path)
{
    const struct open_zone *zone = guarded_ground(path);
    return warden && zone && !cannot_work && zone->method == METHOD_VIEW &&
           !(zones_at(&warden->zones, path)->flags & (ZONE_SENSITIVE | ZONE_WATCHED));
}

bool copies_have_worked(void)
{
    return have_worked;
}

int copy_show(const char *name, const char *at, const char *path)
{
    const int64_t zone = table_number(warden, zones_at(&warden->zones, path));
    const int result = ASK("hold", zone, .name = name, .text = at);
    have_worked |= result >= 0;
    if (result == -EINVAL && !have_worked && !TAKE(cannot_work, true))
        notify(warden->connection,
               "guarded files are read-only: the file system of %s allows no idmapped mount",
               warden->store_path);
    return result < 0 ? fail(result, "cannot mount the agent's copy: %m") : 0;
}

bool copy_is(const char *name, int fd)
{
    struct node copy, node;
    return fd >= 0 && node_stat(fd, "", &node) == 0 && node_stat(copies_fd(), name, &copy) == 0 &&
           node.inode == copy.inode && node.device == copy.device;
}

bool copy_is_shown(const char *name, const char *path)
{
    AUTO_CLOSE int fd = locate_open(warden, (struct way){warden->usher, AT_FDCWD, .path = path});
    return copy_is(name, fd);
}
