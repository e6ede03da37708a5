#include "policy/zones.h"

#include "base/error.h"
#include "base/path.h"

#include <string.h>

struct deciding {
    const struct claims *claims;
    struct plan *plan;
    struct outcome *outcome;
    struct plan named; /* the zones of ROLE_NAMED alone */
};

void claims_add(struct claims *claims, enum role role, enum zone_kind kind, const char *path,
                int error, const char *rule)
{
    struct claim claim = {role, kind, xstrdup(path), xstrdup(rule), error};
    *PUSH(claims->item, claims->count) = claim;
}

void claims_tops(const struct claims *claims, struct strings *out)
{
    for (size_t i = 0; i < claims->count; i++) {
        const struct claim *claim = &claims->item[i];
        bool opens = claim->role == ROLE_WORK_TREE || claim->role == ROLE_NAMED ||
                     (claim->role == ROLE_USER_DIR && claim->kind != ZONE_PRIVATE);
        if (opens && claim->kind != ZONE_HIDE && !strings_has(out, claim->path))
            strings_add(out, claim->path);
    }
}

void claims_free(struct claims *claims)
{
    for (size_t i = 0; i < claims->count; i++) {
        free(claims->item[i].path);
        free(claims->item[i].rule);
    }
    free(claims->item);
    free(claims->work_tree);
    *claims = (struct claims){0};
}

void outcome_free(struct outcome *outcome)
{
    strings_free(&outcome->notices);
    strings_free(&outcome->guarded);
    strings_free(&outcome->skipped);
}

bool zone_shows(const struct zone *zone)
{
    return !zone || (zone->kind != ZONE_HIDE && zone->kind != ZONE_SCRATCH);
}

bool zone_lets_read(const struct zone *zone)
{
    return zone_shows(zone) && (!zone || zone->kind != ZONE_PRIVATE);
}

bool zone_lets_create(const struct zone *zone)
{
    return zone && (zone->kind == ZONE_WRITE || zone_is_protected(zone->kind));
}

bool zone_lets_change(const struct zone *zone)
{
    return zone && zone->kind == ZONE_WRITE;
}

bool path_is_kernel(const char *path)
{
    return path_below("/proc", path) || path_below("/sys", path);
}

/* Adds `text` unless it is there, and frees it. */
static void note(struct strings *list, char *text)
{
    if (!strings_has(list, text))
        strings_add(list, text);
    free(text);
}

static void grant(struct deciding *d, const struct claim *claim, enum zone_kind kind,
                  unsigned flags)
{
    plan_set_zone(d->plan, kind, claim->path, flags, claim->rule);
}

static bool is_named(const struct deciding *d, const char *path)
{
    const struct zone *zone = plan_zone_at(&d->named, path);
    return zone && strcmp(zone->path, path) == 0;
}

static const struct claim *claim_above(const struct deciding *d, enum role role, const char *path)
{
    for (size_t i = 0; i < d->claims->count; i++) {
        const struct claim *claim = &d->claims->item[i];
        if (claim->role == role && !claim->error && path_below(claim->path, path))
            return claim;
    }
    return NULL;
}

/* Whether a zone that nobody asked for by name must stay away from `path`. */
static bool is_secret(const struct deciding *d, const char *path)
{
    return claim_above(d, ROLE_SECRET, path) || claim_above(d, ROLE_STATE, path);
}

static bool is_named_hidden(const struct deciding *d, const char *path)
{
    return !zone_shows(plan_zone_at(&d->named, path));
}

static void decide_work_tree(struct deciding *d, const struct claim *claim)
{
    if (is_named(d, claim->path) || is_secret(d, claim->path))
        return;
    const struct claim *guard = claim_above(d, ROLE_GUARD, claim->path);
    if (guard && !is_named(d, guard->path) && claim->kind == ZONE_WRITE) {
        grant(d, claim, ZONE_READ, 0);
        note(&d->outcome->notices,
             xprintf("%s is read-only: it holds files that later run as you (--write opens it)",
                     claim->path));
        return;
    }
    grant(d, claim, claim->kind, 0);
    const struct zone *outer = plan_zone_at(&d->named, claim->path);
    if (outer && claim->kind == ZONE_WRITE && outer->kind != ZONE_WRITE && outer->kind != ZONE_READ)
        note(&d->outcome->notices,
             xprintf("%s is writable as the work tree, although %s is under %s (add --%s %s)",
                     claim->path, outer->path, zone_kind_name(outer->kind),
                     zone_kind_name(outer->kind), claim->path));
}

static void decide_git(struct deciding *d, const struct claim *claim)
{
    const char *top = d->claims->work_tree;
    const struct zone *zone = top ? plan_zone_at(d->plan, top) : NULL;
    if (zone && zone_lets_read(zone) && !is_named(d, claim->path) &&
        !is_named_hidden(d, claim->path) && !is_secret(d, claim->path))
        grant(d, claim, zone->kind, 0);
}

static void decide_guard(struct deciding *d, const struct claim *claim, const struct zone *zone)
{
    if (!zone_lets_create(zone) || (zone->flags & ZONE_UNTRACKED))
        return;
    note(&d->outcome->guarded, xstrdup(claim->path));
    if (claim->role == ROLE_GUARD && !claim->error && zone_lets_read(zone) &&
        !is_named(d, claim->path))
        grant(d, claim, ZONE_READ, ZONE_GUARDED);
}

static void decide(struct deciding *d, const struct claim *claim)
{
    const struct zone *zone = plan_zone_at(d->plan, claim->path);
    switch (claim->role) {
    case ROLE_BASE:
        if (claim->kind != ZONE_READ)
            grant(d, claim, claim->kind, claim->kind == ZONE_HIDE ? 0 : ZONE_OPTIONAL);
        else if (!is_named_hidden(d, claim->path))
            grant(d, claim, ZONE_READ, ZONE_OPTIONAL | ZONE_PUBLIC);
        break;
    case ROLE_USER_DIR:
        if (!is_named_hidden(d, claim->path) && !is_secret(d, claim->path))
            grant(d, claim, claim->kind, claim->kind == ZONE_HIDE ? 0 : ZONE_OPTIONAL);
        break;
    case ROLE_WORK_TREE:
        decide_work_tree(d, claim);
        break;
    case ROLE_GIT:
        decide_git(d, claim);
        break;
    case ROLE_TOOL:
        if (!zone_shows(zone) && !is_named_hidden(d, claim->path) && !is_secret(d, claim->path) &&
            !claim_above(d, ROLE_USER_DIR, claim->path))
            grant(d, claim, ZONE_READ, ZONE_OPTIONAL);
        break;
    case ROLE_SECRET:
        if (!is_named(d, claim->path))
            grant(d, claim, ZONE_HIDE, ZONE_BLANK);
        break;
    case ROLE_HOME:
        grant(d, claim, ZONE_WRITE, ZONE_UNTRACKED);
        break;
    case ROLE_GUARD:
    case ROLE_LINK:
        decide_guard(d, claim, zone);
        break;
    default:
        grant(d, claim, claim->kind, 0);
    }
}

static int check_named(const struct deciding *d, const struct claim *claim)
{
    if (claim->kind == ZONE_HIDE && strcmp(claim->path, "/") == 0)
        return fail(EINVAL, "%s: cannot hide /: no program could start", claim->rule);
    if (claim->kind != ZONE_HIDE && path_is_kernel(claim->path))
        return fail(EINVAL, "%s: %s is in /proc or /sys, which can only be hidden", claim->rule,
                    claim->path);
    if (claim->kind != ZONE_HIDE && claim_above(d, ROLE_STATE, claim->path))
        return fail(EPERM, "%s: %s holds agentuser's own records, which no agent may see",
                    claim->rule, claim->path);
    return 0;
}

/* A rule whose path was not found is dropped, unless the path may only be out of sight: an agent
 * could have closed a directory in one run, to open it again in the next. */
static int check_absent(struct deciding *d, const struct claim *claim)
{
    const struct zone *zone = plan_zone_at(d->plan, claim->path);
    bool narrows = zone_lets_change(zone) && claim->kind != ZONE_WRITE;
    if (claim->error != -ENOENT && claim->error != -ELOOP && narrows)
        return fail(claim->error, "%s: cannot look at %s: %m (mend its directories' modes)",
                    claim->rule, claim->path);
    /* The user must hear of it where a slip of the pen leaves files writable or readable. */
    const bool conceals =
        zone && zone_lets_read(zone) && !zone_lets_read(&(struct zone){.kind = claim->kind});
    if (claim->role == ROLE_NAMED)
        note(narrows || conceals ? &d->outcome->notices : &d->outcome->skipped,
             xprintf("%s: skipped %s %s: %s", claim->rule, zone_kind_name(claim->kind), claim->path,
                     strerror(-claim->error)));
    return 0;
}

/* Only its zone remembers the hide of an option or a key when a grant or a resume opens what is
 * around it. */
bool zones_hide_key(const struct plan *plan, const char *path)
{
    const struct zone *zone = plan_zone_at(plan, path);
    return zone && strcmp(zone->rule, KEY_RULE) == 0;
}

void zones_drop_redundant(struct plan *plan, bool options_too)
{
    AUTO_PLAN struct plan all = {.zones = TAKE_PTR(plan->zones), .zone_count = plan->zone_count};
    plan->zone_count = 0;
    for (size_t i = 0; i < all.zone_count; i++) {
        const struct zone *zone = &all.zones[i], *outer = plan_zone_at(plan, zone->path);
        if (zone->kind != ZONE_HIDE || !outer || outer->kind != ZONE_HIDE ||
            zone->flags & ZONE_FORWARDED ||
            (zone->flags & ZONE_ALIKE && outer->flags & ZONE_BLANK) ||
            (*zone->rule == '-' && !options_too) || strcmp(zone->rule, KEY_RULE) == 0)
            plan_set_zone(plan, zone->kind, zone->path, zone->flags, zone->rule);
    }
}

void zones_place_home(struct plan *plan, const char *path)
{
    const struct zone *zone = path_suits_passwd(path) ? plan_zone_at(plan, path) : NULL;
    if (!zone || zone->kind != ZONE_HIDE)
        return;
    plan_set_zone(plan, ZONE_HIDE, path, 0, zone->rule);
    plan->home_at = xstrdup(path);
}

static int decide_all(struct deciding *d)
{
    const struct claim *first = d->claims->item, *end = first + d->claims->count;
    for (const struct claim *claim = first; claim < end; claim++) {
        if (claim->role != ROLE_NAMED || claim->error)
            continue;
        TRY(check_named(d, claim));
        plan_set_zone(&d->named, claim->kind, claim->path, 0, claim->rule);
    }
    for (enum role role = 0; role < ROLES; role++)
        for (const struct claim *claim = first; claim < end; claim++)
            if (claim->role == role && (!claim->error || role == ROLE_GUARD))
                decide(d, claim);
    for (const struct claim *claim = first; claim < end; claim++)
        if (claim->error)
            TRY(check_absent(d, claim));
    zones_drop_redundant(d->plan, false);
    if (d->plan->zone_count > PLAN_ZONES)
        return fail(E2BIG, "the plan has more than %d zones (name their parents instead)",
                    PLAN_ZONES);
    return 0;
}

int zones_decide(const struct claims *claims, struct plan *plan, struct outcome *ret)
{
    struct deciding deciding = {claims, plan, ret, {.zones = NULL}};
    int error = decide_all(&deciding);
    plan_free(&deciding.named);
    return error;
}

bool zones_flag(struct plan *plan, const char *path, unsigned flag, const char *rule)
{
    const struct zone *ruling = plan_zone_at(plan, path);
    if (ruling && zone_shows(ruling) && strcmp(ruling->path, path) != 0)
        plan_set_zone(plan, ruling->kind, path, ruling->flags, rule);
    bool shown = false;
    for (size_t i = 0; i < plan->zone_count; i++) {
        if (zone_shows(&plan->zones[i]) && path_below(path, plan->zones[i].path)) {
            plan->zones[i].flags |= flag;
            shown = true;
        }
    }
    return shown;
}

const struct zone *zones_holding_in_place(const struct plan *plan, const char *path)
{
    for (const struct zone *it = plan->zones; it < plan->zones + plan->zone_count; it++)
        if (path_below(path, it->path) && !zone_lets_change(it))
            return it;
    return NULL;
}
