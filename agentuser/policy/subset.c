#include "policy/subset.h"

#include "base/error.h"
#include "base/path.h"
#include "policy/hosts.h"
#include "policy/services.h"
#include "policy/zones.h"

#include <string.h>

bool zone_kind_within(enum zone_kind inner, enum zone_kind outer)
{
    if (inner == ZONE_HIDE || inner == outer)
        return true;
    return inner < outer && outer != ZONE_SCRATCH && outer != ZONE_PRIVATE;
}

/* The widest kind within both. A scratch directory holds nothing of anyone's, and stays. */
static enum zone_kind meet(enum zone_kind held, enum zone_kind wished)
{
    return held == ZONE_SCRATCH || zone_kind_within(held, wished) ? held
           : zone_kind_within(wished, held)                       ? wished
                                                                  : ZONE_HIDE;
}

bool subset_takes(const char *section, const char *key)
{
    return (strcmp(section, "paths") == 0 && zone_kind_parse(key) >= 0) ||
           (strcmp(section, "profile") == 0 && strcmp(key, "ttl") == 0) ||
           (strcmp(section, SERVICES) == 0 && strcmp(key, "allow") == 0) ||
           (strcmp(section, "network") == 0 && strcmp(key, "hosts") == 0);
}

int subset_terms(const struct terms *parent, const struct wishes *wishes, struct terms *ret)
{
    const struct term *hosts = terms_last(&wishes->options.terms, "network", "hosts");
    for (size_t i = 0; i < parent->count; i++) {
        const struct term *it = &parent->item[i];
        const bool is_parents_own =
            strcmp(it->section, "network") == 0 &&
            (strcmp(it->key, "publish") == 0 || (hosts && strcmp(it->key, "children-only") == 0));
        if (!is_parents_own)
            terms_add(ret, it->section, it->key, it->value, it->origin);
    }
    if (!hosts)
        return 0;
    terms_add(ret, hosts->section, hosts->key, hosts->value, hosts->origin);
    int result = hosts_within(ret, parent);
    return result < 0 ? fail(result, "--net: %s", failure()) : 0;
}

static bool is_tool(const struct zone *zone)
{
    return zone->kind == ZONE_READ && zone->flags & ZONE_OPTIONAL &&
           strcmp(zone->rule, USER_DIR_RULE) != 0;
}

/* A lasting home is the parent's alone. */
static bool is_handed_down(const struct plan *parent, const char *path)
{
    return !parent->home || !path_below(parent->home, path);
}

static int check_wish(const struct plan *parent, const struct plan *wished, const struct zone *wish)
{
    const struct zone *held = plan_zone_at(parent, wish->path);
    const char *kind = zone_kind_name(wish->kind);
    if (strcmp(wish->path, "/") == 0)
        return fail(EINVAL, "--%s: / cannot be a zone (try --no-files)", kind);
    if (wish->kind == ZONE_HIDE)
        return 0;
    /* Outside all zones the parent has only the rights of any user, and a zone would give more. */
    AUTO_FREE char *above = path_parent(wish->path);
    if (!held && wish->kind == ZONE_READ && zone_shows(plan_zone_at(wished, above)))
        return 0;
    if (!held || !zone_shows(held) || !is_handed_down(parent, wish->path))
        return fail(EPERM, "--%s %s: the parent context has no zone there to hand down", kind,
                    wish->path);
    if (!zone_kind_within(wish->kind, held->kind))
        return fail(EPERM, "--%s %s: the parent context has only a %s zone there", kind, wish->path,
                    zone_kind_name(held->kind));
    return 0;
}

static void add_zone(const struct plan *parent, const struct plan *wished, bool no_files,
                     const char *path, struct plan *all)
{
    const struct zone *held = plan_zone_at(parent, path), *wish = plan_zone_at(wished, path);
    if (!held) {
        if (wish && wish->kind == ZONE_HIDE)
            plan_set_zone(all, ZONE_HIDE, path, 0, wish->rule);
        return;
    }
    if (!zone_shows(held) && strcmp(held->path, path) != 0)
        return; /* The keeper is not even to look there. */
    enum zone_kind kind = wish ? meet(held->kind, wish->kind) : held->kind;
    if (!is_handed_down(parent, path) || (no_files && !wish && !is_tool(held)))
        kind = meet(kind, ZONE_HIDE);
    /* ACL grants can give less than the user has, and the view would give the child all of it. */
    all->acl_only |=
        kind == ZONE_READ && held->kind != ZONE_READ && !(held->kind == ZONE_WRITE && parent->undo);
    const char *rule = kind == held->kind ? held->rule : wish ? wish->rule : "--no-files";
    plan_set_zone(all, kind, path, held->flags & ~(unsigned)ZONE_UNTRACKED, rule);
}

static int narrow_zones(const struct plan *parent, const struct wishes *wishes, struct plan *ret)
{
    AUTO_PLAN struct plan wished = {0};
    const struct profile *options = &wishes->options;
    if (options->path_count + parent->zone_count > PLAN_ZONES)
        return fail(E2BIG, "a context has at most %d zones (name their parents instead)",
                    PLAN_ZONES);
    for (size_t i = 0; i < options->path_count; i++) {
        const struct path_rule *rule = &options->paths[i];
        if (rule->use >= ZONE_SCRATCH || !path_is_clean(rule->path))
            return fail(EINVAL, "a child's zone is named by its absolute path");
        plan_set_zone(&wished, (enum zone_kind)rule->use, rule->path, 0, rule->origin);
    }
    for (size_t i = 0; i < wished.zone_count; i++) {
        TRY(check_wish(parent, &wished, &wished.zones[i]));
        add_zone(parent, &wished, wishes->no_files, wished.zones[i].path, ret);
    }
    for (size_t i = 0; i < parent->zone_count; i++)
        add_zone(parent, &wished, wishes->no_files, parent->zones[i].path, ret);
    zones_drop_redundant(ret, true);
    zones_place_home(ret, parent->home_at);
    return 0;
}

int subset_plan(const struct plan *parent, int64_t time_left, const struct wishes *wishes,
                struct plan *ret)
{
    const int64_t ttl = wishes->options.ttl;
    if (time_left <= 0 || ttl > time_left)
        return fail(EPERM, "--ttl: the parent context has only %jd seconds left",
                    (intmax_t)time_left);
    *ret = (struct plan){
        .ttl = ttl ? ttl : time_left,
        .acl_only = parent->acl_only,
        .undo = parent->undo,
        .allow_basic = parent->allow_basic,
        .saved_limit = parent->saved_limit,
        .limits = parent->limits,
        .own_network = parent->own_network || hosts_restrict(&wishes->options.terms),
        .exec = parent->exec,
    };
    for (size_t i = 0; i < parent->no_undo.count; i++)
        strings_add(&ret->no_undo, parent->no_undo.item[i]);
    for (size_t i = 0; i < parent->caches.count; i++)
        strings_add(&ret->caches, parent->caches.item[i]);
    TRY(narrow_zones(parent, wishes, ret));
    for (size_t i = 0; i < parent->services.count; i++) {
        const char *device = service_argument(parent->services.item[i], "device");
        if (!device || !plan_zone_at(ret, device))
            strings_add(&ret->services, parent->services.item[i]);
    }
    return services_within(&wishes->options.terms, &ret->services);
}

static bool holds_at(const struct plan *child, const struct plan *parent, const char *path)
{
    const struct zone *zone = plan_zone_at(child, path), *held = plan_zone_at(parent, path);
    if (!zone)
        return !held || zone_lets_read(held);
    return !zone_shows(zone) || (held && zone_kind_within(zone->kind, held->kind));
}

const char *subset_excess(const struct plan *child, const struct plan *parent)
{
    const struct plan *const both[] = {child, parent};
    for (size_t side = 0; side < COUNT(both); side++)
        for (size_t i = 0; i < both[side]->zone_count; i++)
            if (!holds_at(child, parent, both[side]->zones[i].path))
                return both[side]->zones[i].path;
    return NULL;
}
