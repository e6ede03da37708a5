#include "warden/access/lasting.h"

#include "base/error.h"
#include "base/path.h"
#include "base/reach.h"
#include "format/points.h"

#include <fcntl.h>
#include <string.h>

static int points = -1;
static struct point {
    char *name; /* from the top of the home */
    int64_t inode;
} * held;
static size_t held_count;

static bool is_lasting(const struct warden *warden)
{
    return warden->plan && warden->plan->home;
}

char *lasting_path(const struct warden *warden, const char *path)
{
    const struct plan *plan = warden->plan;
    const char *name = is_lasting(warden) && plan->home_at && !warden->basic
                           ? path_below(plan->home_at, path)
                           : NULL;
    if (!name)
        return NULL;
    const struct open_zone *zone = zones_at(&warden->zones, path);
    while (zone && zone->kind == ZONE_HIDE && !zone_is_home(plan, zone))
        zone = zones_around(&warden->zones, zone->path);
    if (!zone_is_home(plan, zone))
        return NULL;
    return *name ? path_join(plan->home, name) : xstrdup(plan->home);
}

/* Its inode's number, 0 if it is gone, or -errno if we cannot tell. */
static int64_t look(const struct warden *warden, const char *name)
{
    const struct open_zone *home = zones_at(&warden->zones, warden->plan->home);
    AUTO_CLOSE int fd = home ? reach(home->fd, name, O_PATH) : -EBADF;
    struct node node;
    if (fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP)
        return 0;
    const int result = fd < 0 ? fd : node_stat(fd, "", &node);
    return result < 0 ? result : node.inode & INT64_MAX;
}

static bool is_held(const char *name)
{
    for (size_t i = 0; i < held_count; i++)
        if (strcmp(held[i].name, name) == 0)
            return true;
    return false;
}

int lasting_hold_points(const struct warden *warden)
{
    const struct plan *plan = warden->plan;
    if (!is_lasting(warden))
        return 0;
    if (points < 0 && (points = points_open(warden->store_path)) < 0)
        return fail(points, "cannot list the mount points in the profile's home: %m");
    for (size_t i = 0; !warden->basic && i < warden->zones.count; i++) {
        const struct open_zone *zone = warden->zones.item[i];
        if (!zone_has_point_in_home(plan, &warden->zones, zone))
            continue;
        const char *name = path_below(plan->home_at, zone->path);
        if (is_held(name))
            continue;
        const int result = points_hold(points, plan->home, name);
        if (result < 0)
            return fail(result, "cannot hold %s in place: %m", zone->path);
        const struct point point = {xstrdup(name), look(warden, name)};
        *PUSH(held, held_count) = point;
    }
    return 0;
}

bool lasting_is_busy(const struct open_zone *zone, const char *path)
{
    return zone->flags & ZONE_UNTRACKED && points >= 0 && points_are_held(points, path);
}

int lasting_check_points(const struct warden *warden)
{
    for (const struct point *it = held; it < held + held_count; it++) {
        const int64_t inode = look(warden, it->name);
        if (inode >= 0 && it->inode >= 0 && inode != it->inode)
            return fail(ESTALE,
                        "%s/%s was moved or removed, and with it the zone that was mounted there "
                        "(resume the context)",
                        warden->plan->home, it->name);
    }
    return 0;
}

void lasting_sweep(const struct warden *warden)
{
    if (points < 0)
        return;
    close_at(&points);
    AUTO_CLOSE int again = points_open(warden->store_path);
    if (again >= 0)
        points_sweep(again);
}
