#include "root/places.h"

#include "base/error.h"
#include "base/path.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

static void place_free(struct place *place)
{
    close_at(&place->fd);
    close_at(&place->mount);
    free(place->path);
    free(place);
}

struct place *place_add(struct live *live, enum zone_kind kind, const char *path, int fd)
{
    struct place *place = xcalloc(1, sizeof *place);
    *place =
        (struct place){.kind = kind, .path = xstrdup(path), .fd = fd, .mount = -1, .fresh = true};
    node_stat(fd, "", &place->node);
    size_t at = 0;
    while (at < live->place_count && path_compare(live->places[at]->path, place->path) < 0)
        at++;
    if (at < live->place_count && strcmp(live->places[at]->path, place->path) == 0) {
        place_free(live->places[at]);
    } else {
        live->places = array_grow(live->places, live->place_count, sizeof(void *));
        memmove(live->places + at + 1, live->places + at,
                (live->place_count++ - at) * sizeof(void *));
    }
    return live->places[at] = place;
}

void places_close(struct live *live)
{
    while (live->place_count > 0)
        place_free(live->places[--live->place_count]);
    free_at(&live->places);
}

struct place *place_at(const struct live *live, const char *path)
{
    for (size_t i = live->place_count; i-- > 0;)
        if (path_below(live->places[i]->path, path))
            return live->places[i];
    return NULL;
}

struct place *place_around(const struct live *live, const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    return place_at(live, parent);
}

bool place_is_shown(const struct place *place)
{
    return place && !place->internal && place->kind != ZONE_HIDE && place->kind != ZONE_SCRATCH;
}

static bool is_below(const char *top, const struct place *place)
{
    const char *rest = path_below(top, place->path);
    return rest && *rest;
}

bool holds_narrower_place(const struct live *live, const char *path)
{
    for (size_t i = 0; i < live->place_count; i++)
        if (live->places[i]->kind != ZONE_WRITE && is_below(path, live->places[i]))
            return true;
    return false;
}

bool leads_to_place(const struct live *live, const char *path)
{
    for (size_t i = 0; i < live->place_count; i++)
        if (place_is_shown(live->places[i]) && is_below(path, live->places[i]))
            return true;
    return false;
}

static bool is_kernel_interface(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) < 0 || system.f_type == PROC_SUPER_MAGIC ||
           system.f_type == SYSFS_MAGIC || system.f_type == DEVPTS_SUPER_MAGIC ||
           system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC;
}

static int open_zone(struct live *live, const struct zone *zone)
{
    const char *kind = zone_kind_name(zone->kind);
    const bool shown = zone->kind != ZONE_HIDE && zone->kind != ZONE_SCRATCH;
    if (strcmp(zone->path, "/") == 0)
        return fail(EINVAL, "/ cannot be a %s zone (name the directories in it)", kind);
    ACTING_AS(live->owner.uid);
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
        (zone->kind == ZONE_SCRATCH && !S_ISDIR(node.mode)))
        return fail(EINVAL, "%s cannot be a %s zone (only ordinary files can)", zone->path, kind);
    bool lone_private_file = zone->kind == ZONE_PRIVATE && !S_ISDIR(node.mode);
    place_add(live, lone_private_file ? ZONE_HIDE : zone->kind, zone->path, TAKE_FD(fd))->flags =
        zone->flags;
    return 0;
}

/* Hides `typed` whatever the plan says. A path that the user can influence is opened as the user.
 */
static int always_hide(struct live *live, const char *typed, uid_t as, const char *why)
{
    ACTING_AS(as);
    AUTO_FREE char *path = realpath(typed, NULL);
    int fd = path ? path_open(AT_FDCWD, path, O_PATH) : or_errno(-1);
    if (fd == -ENOENT || fd == -ENOTDIR)
        return 0;
    if (fd < 0)
        return fail(fd, "cannot hide %s: %m", typed);
    for (size_t i = 0; i < live->place_count; i++) {
        struct place *place = live->places[i];
        if (!place_is_shown(place) || !path_below(path, place->path))
            continue;
        if (!(place->flags & (ZONE_OPTIONAL | ZONE_GUARDED))) {
            close_at(&fd);
            return fail(EPERM, "%s cannot be a zone: %s %s", place->path, why, path);
        }
        place->kind = ZONE_HIDE;
    }
    const struct place *ruling = place_at(live, path);
    if (!ruling || ruling->kind != ZONE_HIDE)
        place_add(live, ZONE_HIDE, path, TAKE_FD(fd));
    close_at(&fd);
    return 0;
}

/* The agent must pass through such a directory, and is to find nothing else there. */
static int hide_closed_parent(struct live *live, const char *path)
{
    ACTING_AS(live->owner.uid);
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *parent = xmemdup(path, (size_t)(slash - path));
        const struct place *ruling = place_at(live, parent);
        if (ruling && ruling->kind != ZONE_SCRATCH)
            continue;
        struct node node;
        AUTO_CLOSE int fd = path_open(AT_FDCWD, parent, O_PATH | O_DIRECTORY);
        if (fd < 0 || node_stat(fd, "", &node) < 0)
            return fail(fd, "cannot open %s: %m", parent);
        if (!(node.mode & S_IXOTH))
            place_add(live, ZONE_HIDE, parent, TAKE_FD(fd));
    }
    return 0;
}

int places_open(struct live *live, const struct plan *plan)
{
    for (size_t i = 0; i < plan->zone_count; i++)
        TRY(open_zone(live, &plan->zones[i]));
    for (size_t i = 0; i < live->config->hidden.count; i++) {
        const char *typed = live->config->hidden.item[i];
        AUTO_FREE char *path = *typed == '~' ? path_join(live->owner.home, typed + 2) : NULL;
        TRY(always_hide(live, path ? path : typed, path ? live->owner.uid : ROOT,
                        "the administrator hides"));
    }
    AUTO_FREE char *stores = path_parent(live->plan->store);
    TRY(always_hide(live, stores, live->owner.uid, "saved versions are kept in"));
    /* Under a zone that root's agent can write, these would be its to change. */
    static const char *const ours[] = {STATE_DIR, LOG_DIR};
    for (size_t i = 0; i < COUNT(ours); i++)
        if (place_is_shown(place_at(live, ours[i])))
            TRY(always_hide(live, ours[i], ROOT, "agentuser keeps its records in"));
    for (size_t i = 0; i < live->place_count; i++) {
        const struct place *place = live->places[i];
        if (path_below(STATE_DIR, place->path) || path_below(LOG_DIR, place->path))
            return fail(EPERM, "%s cannot be a zone: it is agentuser's own", place->path);
    }
    return 0;
}

int places_hide_closed(struct live *live)
{
    /* This may insert before the place at hand, which then comes again, harmlessly. */
    for (size_t i = 0; i < live->place_count; i++)
        if (place_is_shown(live->places[i]))
            TRY(hide_closed_parent(live, live->places[i]->path));
    return 0;
}
