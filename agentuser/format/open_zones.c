#include "format/open_zones.h"

#include "base/error.h"
#include "base/path.h"

#include <string.h>

enum method method_choose(enum zone_kind kind, unsigned flags, struct means means)
{
    if (kind == ZONE_HIDE || kind == ZONE_SCRATCH)
        return METHOD_EMPTY;
    if (kind == ZONE_PRIVATE)
        return means.gate ? METHOD_GATE : METHOD_GRANTS;
    /* Only the warden can tell the agent's files from the user's in the view. In a lasting home
     * nobody asks, and agents must be able to chmod what an earlier context left. */
    const bool can_tell = means.watched || flags & ZONE_UNTRACKED;
    const bool suits_view = kind == ZONE_READ || (kind == ZONE_WRITE && can_tell);
    return means.view && suits_view && !(flags & ZONE_PUBLIC) ? METHOD_VIEW : METHOD_GRANTS;
}

static void zone_free(struct open_zone *zone)
{
    close_at(&zone->fd);
    close_at(&zone->mount);
    free(zone->path);
    free(zone);
}

struct open_zone *zones_add(struct zones *zones, enum zone_kind kind, const char *path, int fd)
{
    struct open_zone *zone = xcalloc(1, sizeof *zone);
    *zone = (struct open_zone){
        .kind = kind, .path = xstrdup(path), .fd = fd, .mount = -1, .fresh = true};
    if (fd >= 0)
        node_stat(fd, "", &zone->node);
    size_t at = 0;
    while (at < zones->count && path_compare(zones->item[at]->path, zone->path) < 0)
        at++;
    if (at < zones->count && strcmp(zones->item[at]->path, zone->path) == 0) {
        zone_free(zones->item[at]);
    } else {
        zones->item = array_grow(zones->item, zones->count, sizeof(void *));
        memmove(zones->item + at + 1, zones->item + at, (zones->count++ - at) * sizeof(void *));
    }
    return zones->item[at] = zone;
}

void zones_close(struct zones *zones)
{
    while (zones->count > 0)
        zone_free(zones->item[--zones->count]);
    free_at(&zones->item);
}

struct open_zone *zones_at(const struct zones *zones, const char *path)
{
    for (size_t i = zones->count; i-- > 0;)
        if (path_below(zones->item[i]->path, path))
            return zones->item[i];
    return NULL;
}

struct open_zone *zones_around(const struct zones *zones, const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    return zones_at(zones, parent);
}

bool zone_is_shown(const struct open_zone *zone)
{
    return zone && !zone->internal && zone->kind != ZONE_HIDE && zone->kind != ZONE_SCRATCH;
}

bool zone_is_watched(const struct open_zone *zone)
{
    return zone_is_shown(zone) && zone->flags & (ZONE_SENSITIVE | ZONE_WATCHED);
}

static bool is_below(const char *top, const struct open_zone *zone)
{
    const char *rest = path_below(top, zone->path);
    return rest && *rest;
}

bool zones_narrower_below(const struct zones *zones, const char *path)
{
    for (size_t i = 0; i < zones->count; i++)
        if (zones->item[i]->kind != ZONE_WRITE && is_below(path, zones->item[i]))
            return true;
    return false;
}

bool zones_shown_below(const struct zones *zones, const char *path)
{
    for (size_t i = 0; i < zones->count; i++)
        if (zone_is_shown(zones->item[i]) && is_below(path, zones->item[i]))
            return true;
    return false;
}

bool zone_is_home(const struct plan *plan, const struct open_zone *zone)
{
    return zone && zone->kind == ZONE_HIDE && plan->home_at && !strcmp(plan->home_at, zone->path);
}

static bool zones_lie_below(const struct zones *zones, const char *path)
{
    return zones_narrower_below(zones, path) || zones_shown_below(zones, path);
}

bool zone_has_point_in_home(const struct plan *plan, const struct zones *zones,
                            const struct open_zone *zone)
{
    return zone_is_home(plan, zones_around(zones, zone->path)) &&
           (zone->kind != ZONE_HIDE || zone->flags & ZONE_FORWARDED ||
            zones_lie_below(zones, zone->path));
}

struct open_zone *zones_lasting_home(const struct plan *plan, const struct zones *zones)
{
    struct open_zone *zone = plan->home ? zones_at(zones, plan->home) : NULL;
    const bool whole = zone_is_shown(zone) && zone->kind == ZONE_WRITE &&
                       strcmp(zone->path, plan->home) == 0 && !zones_lie_below(zones, zone->path);
    return whole ? zone : NULL;
}

bool zone_takes_files(const struct open_zone *zone)
{
    return zone_takes_changes(zone) && zone->method != METHOD_VIEW;
}

bool zone_takes_changes(const struct open_zone *zone)
{
    return zone_is_shown(zone) && zone->kind != ZONE_READ;
}

bool zone_suits_watch(const struct open_zone *zone, enum zone_kind kind, unsigned watch)
{
    return zone->witnessed || kind != ZONE_WRITE || zone->flags & ZONE_UNTRACKED ||
           !(watch & WATCH_WITNESSED);
}

unsigned watch_choose(const struct zones *zones, bool trapped, bool witnessed)
{
    unsigned watch = !trapped ? 0 : witnessed ? WATCH_ALL : WATCH_TRAPS | WATCH_LETS_TIMES;
    for (size_t i = 0; i < zones->count; i++) {
        const struct open_zone *zone = zones->item[i];
        if (zone_takes_files(zone))
            watch &= ~(unsigned)WATCH_LETS_NEW;
        if (zone_takes_files(zone) && (zone->kind == ZONE_WRITE || zone->kind == ZONE_ASK))
            watch &= ~(unsigned)WATCH_LETS_TIMES;
    }
    return watch;
}

void zones_write(const struct zones *zones, struct buf *out)
{
    for (size_t i = 0; i < zones->count; i++) {
        const struct open_zone *it = zones->item[i];
        record_add(out, "zone", "suuuiiiiull", it->path, it->kind, it->flags, it->method,
                   it->mount >= 0, it->internal, it->dormant, it->fresh, it->node.mode,
                   it->node.device, it->node.inode);
    }
}

int zones_read(struct buf *text, struct zones *ret)
{
    struct record_reader reader = record_reader(text, false);
    struct record record;
    for (int got; (got = record_next(&reader, &record)) != 0;) {
        const char *path;
        unsigned kind, flags, method;
        int mounted, internal, dormant, fresh;
        struct node node = {0};
        TRY(got);
        TRY(record_get(&record, 0, "suuuiiiiull", &path, &kind, &flags, &method, &mounted,
                       &internal, &dormant, &fresh, &node.mode, &node.device, &node.inode));
        if (kind >= ZONE_KINDS || method >= METHODS)
            return -EBADMSG;
        struct open_zone *it = zones_add(ret, kind, path, -1);
        *it = (struct open_zone){kind, flags,   it->path, -1,      node,  method,
                                 -1,   mounted, internal, dormant, fresh, false};
    }
    return 0;
}
