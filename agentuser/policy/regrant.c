#include "policy/regrant.h"

#include "base/path.h"
#include "policy/zones.h"

#include <string.h>

/* A rule that starts like an option holds again at a resume. This one ends with the earlier kind.
 */
#define GRANTED "--grant, before: "
#define REVOKED "--revoke"
/* A keeper cannot forget a zone, so one that has lost its purpose follows the zone around it. */
#define FOLLOWS BUILT_IN "as the zone around it"

static void set(struct plan *plan, struct plan *delta, struct zone zone)
{
    AUTO_FREE char *path = xstrdup(zone.path);
    /* What is gone meanwhile needs no mount. */
    plan_set_zone(delta, zone.kind, path, zone.flags | ZONE_OPTIONAL, zone.rule);
    plan_set_zone(plan, zone.kind, path, zone.flags, zone.rule);
}

static void set_top(struct plan *plan, struct plan *delta, enum zone_kind kind, const char *path,
                    const char *rule)
{
    plan_set_zone(delta, kind, path, 0, rule);
    plan_set_zone(plan, kind, path, 0, rule);
}

static bool is_inside(const char *top, const struct zone *zone)
{
    const char *rest = zone ? path_below(top, zone->path) : NULL;
    return rest && *rest;
}

static bool follows(const struct zone *zone)
{
    return strcmp(zone->rule, FOLLOWS) == 0;
}

/* The kind that a grant replaced, or -1. */
static int kind_before(const struct zone *zone)
{
    return strncmp(zone->rule, GRANTED, strlen(GRANTED)) == 0
               ? zone_kind_parse(zone->rule + strlen(GRANTED))
               : -1;
}

bool regrant_is_given(const struct plan *plan, const char *path, bool write)
{
    const struct zone *zone = plan_zone_at(plan, path);
    return write ? zone_lets_change(zone) : zone && zone_lets_read(zone);
}

/* Whether a zone of the context's own, inside `top`, rules `path`. */
static bool is_settled(const struct plan *plan, const char *top, const char *path)
{
    for (size_t i = 0; i < plan->zone_count; i++) {
        const struct zone *zone = &plan->zones[i];
        if (is_inside(top, zone) && !follows(zone) && path_below(zone->path, path))
            return true;
    }
    return false;
}

/* A keeper can make no private or scratch zone that it did not start with. */
static enum zone_kind feasible(enum zone_kind kind)
{
    return kind == ZONE_PRIVATE || kind == ZONE_SCRATCH ? ZONE_HIDE : kind;
}

void regrant_give(struct plan *plan, const struct plan *fresh, const char *path, bool write,
                  struct plan *delta)
{
    AUTO_PLAN struct plan inner = {0};
    for (size_t i = 0; i < plan->zone_count; i++) {
        const struct zone *zone = &plan->zones[i], *ruling = plan_zone_at(fresh, zone->path);
        if (ruling && is_inside(path, zone) && follows(zone) && !is_settled(plan, path, zone->path))
            plan_set_zone(&inner, feasible(ruling->kind), zone->path, 0, FOLLOWS);
    }
    for (size_t i = 0; i < fresh->zone_count; i++) {
        const struct zone *zone = &fresh->zones[i];
        if (is_inside(path, zone) && !is_settled(plan, path, zone->path))
            plan_set_zone(&inner, feasible(zone->kind), zone->path, zone->flags, zone->rule);
    }
    const struct zone *old = plan_zone_at(plan, path);
    const enum zone_kind before = !old ? ZONE_READ : zone_shows(old) ? old->kind : ZONE_HIDE;
    AUTO_FREE char *rule = xprintf(GRANTED "%s", zone_kind_name(before));
    set_top(plan, delta, write ? ZONE_WRITE : ZONE_READ, path, rule);
    for (size_t i = 0; i < inner.zone_count; i++)
        set(plan, delta, inner.zones[i]);
}

static enum zone_kind without_writing(const struct zone *zone)
{
    if (!zone_lets_create(zone))
        return !zone ? ZONE_READ : feasible(zone->kind);
    if (zone->kind == ZONE_WRITE && kind_before(zone) >= 0)
        return (enum zone_kind)kind_before(zone);
    return zone_lets_read(zone) ? ZONE_READ : ZONE_HIDE;
}

/* What becomes of a zone inside a revoked one, which has become `top`. */
static enum zone_kind inner_kind(const struct zone *zone, enum zone_kind top, bool write)
{
    const bool top_shows = top != ZONE_HIDE && top != ZONE_PRIVATE;
    if (!write || (zone->flags & ZONE_GUARDED && !top_shows))
        return ZONE_HIDE;
    if (follows(zone))
        return zone->kind == ZONE_HIDE ? ZONE_HIDE : feasible(top);
    const enum zone_kind kind = feasible(without_writing(zone));
    return kind > ZONE_READ && kind != top ? ZONE_READ : kind;
}

void regrant_take(struct plan *plan, const char *path, bool write, struct plan *delta)
{
    const struct zone *old = plan_zone_at(plan, path);
    const enum zone_kind top = write ? without_writing(old) : ZONE_HIDE;
    if (write ? zone_lets_create(old) : zone_shows(old))
        set_top(plan, delta, top, path, REVOKED);
    for (size_t i = 0; i < plan->zone_count; i++) {
        const struct zone *zone = &plan->zones[i];
        if (!is_inside(path, zone) || !zone_shows(zone) || zone->flags & ZONE_UNTRACKED)
            continue;
        const enum zone_kind kind = inner_kind(zone, top, write);
        const bool spent =
            kind == top && (zone->flags & ZONE_GUARDED || follows(zone) || kind_before(zone) >= 0);
        if (kind != zone->kind)
            set(plan, delta, (struct zone){kind, 0, zone->path, spent ? FOLLOWS : REVOKED});
    }
}
