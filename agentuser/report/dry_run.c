#include "report/dry_run.h"

#include "terminal/output.h"

#include <inttypes.h>
#include <string.h>

static void print_limits(const struct limits *set, bool json)
{
    const struct {
        const char *key, *field, *unit;
        int64_t value;
    } limits[] = {
        {"processes", "processes", "", set->processes},
        {"memory", "memory", " bytes", set->memory},
        {"cpu", "cpu", "%", set->cpu},
        {"cpu-time", "cpu_time", "s", set->cpu_time},
        {"file-size", "file_size", " bytes", set->file_size},
        {"tmp", "tmp", " bytes", set->temporary},
    };
    for (size_t i = 0; i < COUNT(limits); i++) {
        if (json && limits[i].value)
            json_number(limits[i].field, limits[i].value);
        else if (json)
            json_text(limits[i].field, NULL);
        else if (limits[i].value)
            print_line("limit:       %s = %" PRId64 "%s", limits[i].key, limits[i].value,
                       limits[i].unit);
    }
}

static void json_terms(const char *field, const struct terms *terms)
{
    json_open(field, '[');
    for (size_t i = 0; i < terms->count; i++) {
        const struct term *term = &terms->item[i];
        json_open(NULL, '{');
        json_text("section", term->section);
        json_text("key", term->key);
        json_text("value", term->value);
        json_text("rule", term->origin);
        json_close('}');
    }
    json_close(']');
}

static void print_json(const struct launch *launch, const struct strings *variables)
{
    const struct plan *plan = &launch->plan;
    json_open(NULL, '{');
    json_text("profile", launch->profile);
    json_text("directory", launch->directory);
    json_text("home", plan->home);
    json_text("report", launch->report);
    if (plan->ttl)
        json_number("ttl", plan->ttl);
    else
        json_text("ttl", NULL);
    json_text("method", plan->acl_only ? "acl" : "auto");
    json_bool("undo", plan->undo);
    json_number("saved_limit", plan->saved_limit);
    json_strings("no_undo", &plan->no_undo);
    json_bool("allow_basic", plan->allow_basic);
    json_open("limits", '{');
    print_limits(&plan->limits, true);
    json_close('}');
    json_open("zones", '[');
    for (size_t i = 0; i < plan->zone_count; i++) {
        json_open(NULL, '{');
        json_text("zone", zone_kind_name(plan->zones[i].kind));
        json_text("path", plan->zones[i].path);
        json_text("rule", plan->zones[i].rule);
        json_bool("guarded", plan->zones[i].flags & ZONE_GUARDED);
        json_close('}');
    }
    json_close(']');
    json_terms("rules", &launch->terms);
    json_terms("tools", &launch->tools);
    json_strings("guarded", &launch->guarded);
    json_strings("environment", variables);
    json_strings("notices", &launch->notices);
    json_strings("skipped", &launch->skipped);
    json_close('}');
}

static void print_zones(const struct plan *plan)
{
    enum { WIDEST = 48 };
    size_t width = 0;
    for (size_t i = 0; i < plan->zone_count; i++) {
        size_t length = strlen(plan->zones[i].path);
        width = length > width && length <= WIDEST ? length : width;
    }
    for (size_t i = 0; i < plan->zone_count; i++) {
        const struct zone *zone = &plan->zones[i];
        print_line("  %-7s  %-*s  %s%s", zone_kind_name(zone->kind), (int)width, zone->path,
                   zone->flags & ZONE_GUARDED ? "guarded, " : "", zone->rule);
    }
}

static void print_text(const struct launch *launch, const struct strings *variables)
{
    const struct plan *plan = &launch->plan;
    print_line("profile:     %s", launch->profile);
    print_line("directory:   %s", launch->directory ? launch->directory : "the agent's home");
    print_line("home:        %s", plan->home ? plan->home : "temporary");
    if (launch->report)
        print_line("report:      %s", launch->report);
    if (plan->ttl)
        print_line("ttl:         %" PRId64 "s", plan->ttl);
    else
        print_line("ttl:         the longest allowed");
    print_line("method:      %s", plan->acl_only ? "acl" : "auto");
    print_line("undo:        %s", plan->undo ? "yes" : "no");
    print_line("saved-limit: %" PRId64 " bytes", plan->saved_limit);
    for (size_t i = 0; i < plan->no_undo.count; i++)
        print_line("no-undo:     %s", plan->no_undo.item[i]);
    print_line("allow-basic: %s", plan->allow_basic ? "yes" : "no");
    print_limits(&plan->limits, false);
    AUTO_BUF struct buf names = {0};
    buf_text(&names, "environment:");
    for (size_t i = 0; i < variables->count; i++)
        buf_printf(&names, " %s", variables->item[i]);
    print_line("%s", names.data);
    print_line("zones (the longest path wins; all else is read-only):");
    print_zones(plan);
    for (size_t i = 0; i < launch->terms.count; i++) {
        const struct term *term = &launch->terms.item[i];
        if (i == 0)
            print_line("rules:");
        print_line("  [%s] %s = %s  %s", term->section, term->key, term->value, term->origin);
    }
    for (size_t i = 0; i < launch->tools.count; i++) {
        const struct term *term = &launch->tools.item[i];
        if (i == 0)
            print_line("from the tools' files:");
        print_line("  %-7s  %s  %s", term->key, term->value, term->origin);
    }
    for (size_t i = 0; i < launch->skipped.count; i++)
        print_line("note: %s", launch->skipped.item[i]);
    for (size_t i = 0; i < launch->notices.count; i++)
        print_line("note: %s", launch->notices.item[i]);
}

void launch_print(const struct launch *launch, bool json)
{
    CLEANUP(strings_free) struct strings variables = {0};
    for (size_t i = 0; i < launch->environment.count; i++) {
        const char *entry = launch->environment.item[i];
        AUTO_FREE char *name = xmemdup(entry, strcspn(entry, "="));
        strings_add(&variables, name);
    }
    (json ? print_json : print_text)(launch, &variables);
}
