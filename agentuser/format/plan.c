#include "format/plan.h"

#include "base/error.h"
#include "base/path.h"
#include "base/record.h"
#include "format/service.h"

#include <string.h>

#define PLAN_FORMAT "agentuser-plan"

static const char *const kind_names[ZONE_KINDS] = {"hide", "read",  "private", "protect",
                                                   "ask",  "write", "scratch"};

const char *zone_kind_name(enum zone_kind kind)
{
    return kind_names[kind];
}

int zone_kind_parse(const char *name)
{
    for (int kind = 0; kind < ZONE_KINDS; kind++)
        if (strcmp(name, kind_names[kind]) == 0)
            return kind;
    return -1;
}

bool zone_is_protected(enum zone_kind kind)
{
    return kind == ZONE_PRIVATE || kind == ZONE_PROTECT || kind == ZONE_ASK;
}

void plan_set_zone(struct plan *plan, enum zone_kind kind, const char *path, unsigned flags,
                   const char *rule)
{
    struct zone zone = {kind, flags, xstrdup(path), xstrdup(rule)};
    size_t at = plan->zone_count;
    while (at > 0 && path_compare(plan->zones[at - 1].path, zone.path) >= 0)
        at--;
    if (at < plan->zone_count && strcmp(plan->zones[at].path, zone.path) == 0) {
        free(plan->zones[at].path);
        free(plan->zones[at].rule);
    } else {
        plan->zones = array_grow(plan->zones, plan->zone_count, sizeof zone);
        memmove(plan->zones + at + 1, plan->zones + at, (plan->zone_count++ - at) * sizeof zone);
    }
    plan->zones[at] = zone;
}

const struct zone *plan_zone_at(const struct plan *plan, const char *path)
{
    for (size_t i = plan->zone_count; i-- > 0;)
        if (path_below(plan->zones[i].path, path))
            return &plan->zones[i];
    return NULL;
}

bool plan_wants_view(const struct plan *plan)
{
    return !plan->acl_only && !plan->detached;
}

bool plan_needs_namespaces(const struct plan *plan)
{
    bool needed = plan->own_network || plan->exec != EXEC_ALLOW;
    for (size_t i = 0; i < plan->zone_count; i++)
        needed |= plan->zones[i].flags & (ZONE_SENSITIVE | ZONE_WATCHED | ZONE_FORWARDED);
    for (size_t i = 0; i < plan->services.count; i++)
        needed |= service_argument(plan->services.item[i], "device") != NULL;
    return needed;
}

void plan_write(const struct plan *plan, struct buf *out)
{
    record_add(out, PLAN_FORMAT, "i", 1);
    record_add(out, "context", "sss", plan->context, plan->store, plan->home);
    record_add(out, "options", "liiiil", plan->ttl, plan->acl_only, plan->undo, plan->detached,
               plan->allow_basic, plan->saved_limit);
    limits_write(&plan->limits, out);
    if (plan->own_network || plan->exec)
        record_add(out, "restrict", "ii", plan->own_network, plan->exec);
    if (plan->home_at)
        record_add(out, "home-at", "s", plan->home_at);
    for (size_t i = 0; i < plan->caches.count; i++)
        record_add(out, "cache", "s", plan->caches.item[i]);
    for (size_t i = 0; i < plan->services.count; i++)
        record_add(out, "service", "s", plan->services.item[i]);
    if (plan->program)
        record_add(out, "program", "s", plan->program);
    for (size_t i = 0; i < plan->zone_count; i++) {
        const struct zone *zone = &plan->zones[i];
        record_add(out, "zone", "ssus", kind_names[zone->kind], zone->path, zone->flags,
                   zone->rule);
    }
    for (size_t i = 0; i < plan->lent.count; i++)
        record_add(out, "lend", "s", plan->lent.item[i]);
    for (size_t i = 0; i < plan->no_undo.count; i++)
        record_add(out, "no-undo", "s", plan->no_undo.item[i]);
}

bool is_uuid(const char *text)
{
    for (int i = 0; i < UUID_SIZE - 1; i++) {
        bool dash = i == 8 || i == 13 || i == 18 || i == 23;
        if (!text[i] || !strchr(dash ? "-" : "0123456789abcdef", text[i]))
            return false;
    }
    return !text[UUID_SIZE - 1];
}

bool path_suits_passwd(const char *path)
{
    return path && path_is_clean(path) && !strpbrk(path, ":\n");
}

static int read_context(const struct record *record, struct plan *plan)
{
    const char *uuid, *store, *home;
    TRY(record_get(record, 0, "sss", &uuid, &store, &home));
    if (plan->store || !is_uuid(uuid) || !path_is_clean(store) || (*home && !path_is_clean(home)))
        return -EBADMSG;
    memcpy(plan->context, uuid, UUID_SIZE);
    plan->store = xstrdup(store);
    plan->home = *home ? xstrdup(home) : NULL;
    return 0;
}

static int read_options(const struct record *record, struct plan *plan)
{
    int acl_only, undo, detached, allow_basic;
    TRY(record_get(record, 0, "liiiil", &plan->ttl, &acl_only, &undo, &detached, &allow_basic,
                   &plan->saved_limit));
    plan->acl_only = acl_only;
    plan->undo = undo;
    plan->detached = detached;
    plan->allow_basic = allow_basic;
    return plan->ttl < 0 || plan->saved_limit < 0 ? -EBADMSG : 0;
}

static int read_restrictions(const struct record *record, struct plan *plan)
{
    unsigned own_network, exec;
    TRY(record_get(record, 0, "uu", &own_network, &exec));
    plan->own_network = own_network;
    plan->exec = (enum exec_rule)exec;
    return exec > EXEC_DENY ? -EBADMSG : 0;
}

static int read_zone(const struct record *record, struct plan *plan)
{
    const char *name, *path, *rule;
    unsigned flags;
    TRY(record_get(record, 0, "ssus", &name, &path, &flags, &rule));
    int kind = zone_kind_parse(name);
    if (kind < 0 || !path_is_clean(path) || flags > ZONE_FLAGS)
        return -EBADMSG;
    plan_set_zone(plan, (enum zone_kind)kind, path, flags, rule);
    return 0;
}

static int read_record(const struct record *record, struct plan *plan)
{
    const char *text;
    if (record_is(record, "context"))
        return read_context(record, plan);
    if (record_is(record, "options"))
        return read_options(record, plan);
    if (record_is(record, "restrict"))
        return read_restrictions(record, plan);
    if (record_is(record, "caps"))
        return limits_read(record, &plan->limits);
    if (record_is(record, "zone"))
        return read_zone(record, plan);
    TRY(record_get(record, 0, "s", &text));
    if (record_is(record, "lend") && path_is_clean(text))
        strings_add(&plan->lent, text);
    else if (record_is(record, "home-at") && !plan->home_at && path_suits_passwd(text))
        plan->home_at = xstrdup(text);
    else if (record_is(record, "cache") && plan->caches.count < PLAN_PATTERNS)
        strings_add(&plan->caches, text);
    else if (record_is(record, "service") && plan->services.count < PLAN_PATTERNS)
        strings_add(&plan->services, text);
    else if (record_is(record, "program") && !plan->program)
        plan->program = xstrdup(text);
    else if (record_is(record, "no-undo") && plan->no_undo.count < PLAN_PATTERNS)
        strings_add(&plan->no_undo, text);
    else
        return -EBADMSG;
    return 0;
}

int plan_read(struct buf *text, struct plan *ret)
{
    struct record_reader reader = record_reader(text, false);
    if (record_header(&reader, PLAN_FORMAT, 1) < 0)
        return fail(EBADMSG, "cannot read the plan: %s", failure());
    struct record record;
    for (int got; (got = record_next(&reader, &record)) != 0;) {
        if (got < 0 || read_record(&record, ret) < 0)
            return fail(EBADMSG, "cannot read the plan: line %zu is not valid", reader.line);
        if (ret->zone_count > PLAN_ZONES)
            return fail(E2BIG, "the plan has more than %d zones (name their parents instead)",
                        PLAN_ZONES);
    }
    return ret->store ? 0 : fail(EBADMSG, "cannot read the plan: it names no context");
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->zone_count; i++) {
        free(plan->zones[i].path);
        free(plan->zones[i].rule);
    }
    free(plan->zones);
    free(plan->store);
    free(plan->home);
    free(plan->home_at);
    strings_free(&plan->caches);
    strings_free(&plan->services);
    free(plan->program);
    strings_free(&plan->lent);
    strings_free(&plan->no_undo);
    *plan = (struct plan){0};
}
