#include "root/mount/zones.h"

#include "base/error.h"
#include "base/path.h"
#include "root/grant/closed.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

static int open_one(const struct user *owner, const struct zone *zone, struct zones *zones)
{
    const char *kind = zone_kind_name(zone->kind);
    const bool shown = zone->kind != ZONE_HIDE && zone->kind != ZONE_SCRATCH;
    if (strcmp(zone->path, "/") == 0)
        return fail(EINVAL, "/ cannot be a %s zone (name the directories in it)", kind);
    ACTING_AS(owner->uid);
    AUTO_CLOSE int fd = path_open(AT_FDCWD, zone->path, O_PATH);
    if ((fd == -ENOENT || fd == -ENOTDIR || fd == -EACCES) &&
        (!shown || zone->flags & ZONE_OPTIONAL))
        return 0;
    struct node node = {0};
    int result = fd < 0 ? fd : node_stat(fd, "", &node);
    if (result < 0 || S_ISLNK(node.mode))
        return fail(result < 0 ? result : ELOOP, "cannot open the %s zone %s: %m", kind,
                    zone->path);
    if ((shown && (is_kernel_interface(fd) || S_ISCHR(node.mode) || S_ISBLK(node.mode))) ||
        (zone->kind == ZONE_SCRATCH && (!S_ISDIR(node.mode) || strlen(zone->path) >= PATH_MAX)))
        return fail(EINVAL, "%s cannot be a %s zone (only ordinary files can)", zone->path, kind);
    bool lone_private_file = zone->kind == ZONE_PRIVATE && !S_ISDIR(node.mode);
    zones_add(zones, lone_private_file ? ZONE_HIDE : zone->kind, zone->path, TAKE_FD(fd))->flags =
        zone->flags;
    return 0;
}

/* Hides `typed` whatever the plan says. A path that the user can influence is opened as the user.
 */
static int always_hide(struct zones *zones, const char *typed, uid_t as, const char *why)
{
    ACTING_AS(as);
    AUTO_FREE char *path = realpath(typed, NULL);
    AUTO_CLOSE int fd = path ? path_open(AT_FDCWD, path, O_PATH) : or_errno(-1);
    if (fd == -ENOENT || fd == -ENOTDIR)
        return 0;
    if (fd < 0)
        return fail(fd, "cannot hide %s: %m", typed);
    for (size_t i = 0; i < zones->count; i++) {
        struct open_zone *zone = zones->item[i];
        if (!zone_is_shown(zone) || !path_below(path, zone->path))
            continue;
        if (!(zone->flags & (ZONE_OPTIONAL | ZONE_GUARDED)))
            return fail(EPERM, "%s cannot be a zone: %s %s", zone->path, why, path);
        zone->kind = ZONE_HIDE;
    }
    const struct open_zone *ruling = zones_at(zones, path);
    if (!ruling || ruling->kind != ZONE_HIDE)
        zones_add(zones, ZONE_HIDE, path, TAKE_FD(fd));
    return 0;
}

/* The agent must pass through such a directory, and is to find nothing else there. */
static int hide_closed_parent(const struct user *owner, struct zones *zones, const char *path)
{
    ACTING_AS(owner->uid);
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *parent = xmemdup(path, (size_t)(slash - path));
        const struct open_zone *ruling = zones_at(zones, parent);
        if (ruling && ruling->kind != ZONE_SCRATCH)
            continue;
        struct node node;
        AUTO_CLOSE int fd = path_open(AT_FDCWD, parent, O_PATH | O_DIRECTORY);
        if (fd < 0 || node_stat(fd, "", &node) < 0)
            return fail(fd, "cannot open %s: %m", parent);
        if (!(node.mode & S_IXOTH))
            zones_add(zones, ZONE_HIDE, parent, TAKE_FD(fd));
    }
    return 0;
}

int zones_open(const struct keeper *keeper, const struct plan *plan, struct zones *zones)
{
    const struct user *owner = &keeper->who.owner;
    for (size_t i = 0; i < plan->zone_count; i++)
        TRY(open_one(owner, &plan->zones[i], zones));
    for (size_t i = 0; i < keeper->config->hidden.count; i++) {
        const char *typed = keeper->config->hidden.item[i];
        AUTO_FREE char *path = *typed == '~' ? path_join(owner->home, typed + 2) : NULL;
        TRY(always_hide(zones, path ? path : typed, path ? owner->uid : ROOT,
                        "the administrator hides"));
    }
    AUTO_FREE char *stores = path_parent(keeper->plan->store);
    TRY(always_hide(zones, stores, owner->uid, "saved versions are kept in"));
    /* Under a zone that root's agent can write, these would be its to change. */
    static const char *const ours[] = {STATE_DIR, LOG_DIR};
    for (size_t i = 0; i < COUNT(ours); i++)
        if (zone_is_shown(zones_at(zones, ours[i])))
            TRY(always_hide(zones, ours[i], ROOT, "agentuser keeps its records in"));
    for (size_t i = 0; i < zones->count; i++) {
        const struct open_zone *zone = zones->item[i];
        if (path_below(STATE_DIR, zone->path) || path_below(LOG_DIR, zone->path))
            return fail(EPERM, "%s cannot be a zone: it is agentuser's own", zone->path);
    }
    return 0;
}

int zones_hide_closed(struct keeper *keeper)
{
    struct zones *zones = &keeper->zones;
    /* This may insert before the zone at hand, which then comes again, harmlessly. */
    for (size_t i = 0; i < zones->count; i++)
        if (zone_is_shown(zones->item[i]) || zone_is_home(keeper->plan, zones->item[i]))
            TRY(hide_closed_parent(&keeper->who.owner, zones, zones->item[i]->path));
    return 0;
}
