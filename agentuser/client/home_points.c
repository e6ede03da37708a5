#include "client/home_points.h"

#include "base/error.h"
#include "base/path.h"
#include "format/open_zones.h"
#include "format/points.h"
#include "terminal/output.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { MOST_ASIDE = 100 };

static int move_aside(int directory, const char *path)
{
    for (int number = 1; number <= MOST_ASIDE; number++) {
        AUTO_FREE char *aside = xprintf("%s.aside-%d", path_name(path), number);
        if (renameat2(directory, path_name(path), directory, aside, RENAME_NOREPLACE) == 0) {
            say("%s was in the way of a zone, and is now called %s", path, aside);
            return 0;
        }
        if (errno != EEXIST)
            break;
    }
    return or_errno(-1);
}

static int make_one(int points, int directory, const char *path, bool is_directory)
{
    const char *name = path_name(path);
    struct node node;
    TRY(node_stat(directory, name, &node));
    if (is_directory ? S_ISDIR(node.mode) : S_ISREG(node.mode))
        return 0;
    if (node.mode)
        TRY(move_aside(directory, path));
    TRY(points_note(points, path));
    const int result = or_errno(is_directory ? mkdirat(directory, name, 0755)
                                             : mknodat(directory, name, S_IFREG | 0644, 0));
    return result == -EEXIST ? 0 : result;
}

/* Each step is taken from the last one's descriptor, and follows no symlink. */
static int make_way(int points, const char *home, const char *name, bool is_directory)
{
    TRY(points_hold(points, home, name));
    AUTO_FREE char *whole = path_join(home, name);
    AUTO_CLOSE int directory = path_open(AT_FDCWD, home, O_PATH | O_DIRECTORY);
    for (const char *end = whole + strlen(home); directory >= 0 && *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *path = xmemdup(whole, (size_t)(end - whole));
        AUTO_CLOSE int parent = TAKE_FD(directory);
        TRY(make_one(points, parent, path, *end || is_directory));
        directory = path_open(parent, path_name(path), O_PATH);
    }
    return directory < 0 ? directory : 0;
}

static int make_all(const struct plan *plan, int points)
{
    /* The keeper leaves out what is missing too. */
    CLEANUP(zones_close) struct zones zones = {0};
    for (size_t i = 0; i < plan->zone_count; i++) {
        const struct zone *zone = &plan->zones[i];
        struct stat status;
        if (!path_below(plan->home_at, zone->path) || lstat(zone->path, &status) < 0)
            continue;
        const bool lone_private_file = zone->kind == ZONE_PRIVATE && !S_ISDIR(status.st_mode);
        struct open_zone *added =
            zones_add(&zones, lone_private_file ? ZONE_HIDE : zone->kind, zone->path, -1);
        added->node.mode = status.st_mode;
        added->flags = zone->flags;
    }
    for (size_t i = 0; i < zones.count; i++) {
        const struct open_zone *zone = zones.item[i];
        if (!zone_has_point_in_home(plan, &zones, zone))
            continue;
        const char *name = path_below(plan->home_at, zone->path);
        const int result = make_way(points, plan->home, name, S_ISDIR(zone->node.mode));
        if (result < 0)
            return fail(result, "cannot make a place for %s in the profile's home: %m (see %s/%s)",
                        zone->path, plan->home, name);
    }
    return 0;
}

int home_points_make(const struct plan *plan, int *ret_holder)
{
    *ret_holder = -1;
    if (!plan->home || !plan->home_at)
        return 0;
    AUTO_CLOSE int points = points_open(plan->store);
    const int result = points < 0 ? points : points_lock(points, true);
    if (result < 0)
        return fail(result, "cannot list the mount points in the profile's home: %m");
    TRY(make_all(plan, points));
    points_lock(points, false);
    *ret_holder = TAKE_FD(points);
    return 0;
}

void home_make_parents(const struct plan *plan, const char *name)
{
    AUTO_FREE char *shown = path_join(plan->home_at ? plan->home_at : plan->home, name);
    const struct zone *zone = plan->home_at ? plan_zone_at(plan, shown) : NULL;
    if (!path_is_clean(shown) || (zone && strcmp(zone->path, plan->home_at) != 0))
        return;
    AUTO_CLOSE int directory = path_open(AT_FDCWD, plan->home, O_PATH | O_DIRECTORY);
    for (const char *slash; directory >= 0 && (slash = strchr(name, '/')); name = slash + 1) {
        AUTO_FREE char *part = xmemdup(name, (size_t)(slash - name));
        AUTO_CLOSE int parent = TAKE_FD(directory);
        (void)mkdirat(parent, part, 0700);
        directory = path_open(parent, part, O_PATH | O_DIRECTORY);
    }
}
