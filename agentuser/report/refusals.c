#include "report/refusals.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/record.h"
#include "format/refusals.h"
#include "policy/zones.h"
#include "report/changes.h"
#include "survey/disk.h"
#include "terminal/output.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_BYTES = 8 << 20, NAMES_SHOWN = 3, LINES_SHOWN = 5, GROUPS_IN_JSON = 100 };

struct refusal {
    int kind;
    const char *act, *path, *cause; /* `path` is NULL once a later try has passed */
};

/* The refusals that one option would lift. */
struct group {
    const struct zone *zone; /* that stands in the way; NULL outside them */
    const char *cause;       /* or NULL, if it was the zone */
    const char *act;
    char *key;
    char *target; /* for --write, or NULL */
    struct strings shown;
    size_t count;
    bool holds; /* the zone lies in what was to be renamed or removed */
};

struct refusals {
    struct buf text;
    struct plan plan;
    struct refusal *item;
    struct group *groups;
    size_t count, group_count, total;
    bool more;
};

static void refusals_free(struct refusals *all)
{
    for (size_t i = 0; i < all->group_count; i++) {
        free(all->groups[i].key);
        free(all->groups[i].target);
        strings_free(&all->groups[i].shown);
    }
    free(all->groups);
    free(all->item);
    plan_free(&all->plan);
    buf_free(&all->text);
}

static void take_record(struct refusals *all, const struct record *record, int64_t since)
{
    struct refusal it;
    int64_t time;
    if (record_is(record, "refused") &&
        record_get(record, 0, "lisss", &time, &it.kind, &it.act, &it.path, &it.cause) == 0 &&
        time >= since && path_is_clean(it.path))
        *PUSH(all->item, all->count) = it;
    all->more |= record_is(record, "more") && all->count;
    for (size_t i = 0; record_is(record, "passed") && record->count && i < all->count; i++)
        if (all->item[i].path && strcmp(all->item[i].path, record->field[0]) == 0)
            all->item[i].path = NULL;
}

static void widen(char **target, const char *path)
{
    while (!path_below(*target, path)) {
        AUTO_FREE char *below = *target;
        *target = path_parent(below);
    }
}

static struct group *add_to_group(struct refusals *all, const struct refusal *it,
                                  const struct zone *zone, const char *key, const char *target)
{
    struct group *group = all->groups;
    size_t i = 0;
    while (i < all->group_count && strcmp(group[i].key, key) != 0)
        i++;
    if (i == all->group_count)
        *PUSH(all->groups, all->group_count) =
            (struct group){zone, *it->cause ? it->cause : NULL, it->act, xstrdup(key),
                           .target = target ? xstrdup(target) : NULL};
    group = &all->groups[i];
    if (strcmp(group->act, it->act) != 0)
        group->act = "change";
    if (group->target && target)
        widen(&group->target, target);
    if (group->count++ < NAMES_SHOWN)
        strings_add(&group->shown, it->path);
    all->total++;
    return group;
}

/* Programs save a file by way of another beside it, so the option names the directory. The agent
 * may since have put a symlink there, which the option would follow. */
static void add_in_zone(struct refusals *all, const struct refusal *it, const struct zone *zone)
{
    AUTO_FREE char *directory = path_parent(it->path);
    AUTO_FOUND struct found found = disk_find("/", directory);
    const bool narrow =
        zone_shows(zone) && path_below(zone->path, directory) && !found.error && !found.links.count;
    add_to_group(all, it, zone, zone->path, narrow ? directory : zone->path);
}

/* What the user may not do either is none of our doing. No option is to open a whole home. */
static void add_outside(struct refusals *all, const struct refusal *it, const struct zone *zone)
{
    AUTO_FOUND struct found found = disk_find("/", it->path);
    AUTO_FREE char *directory = path_parent(found.path);
    const bool in_place =
        !found.error && (strcmp(it->act, "write") == 0 || strcmp(it->act, "change") == 0);
    const char *target = in_place ? found.path : directory, *home = getenv("HOME");
    if (path_is_kernel(found.path) || !disk_allows(target, W_OK) ||
        (!found.error && strcmp(it->act, "create") == 0))
        return;
    const bool too_wide = !target[1] || (home && path_is_clean(home) && path_below(target, home));
    add_to_group(all, it, zone, target, too_wide ? NULL : target);
}

/* No option helps: a write zone in its place would pin the directories above it just the same. */
static void add_held(struct refusals *all, const struct refusal *it, const struct zone *inner)
{
    AUTO_FREE char *key = xprintf("above %s", inner->path);
    add_to_group(all, it, inner, key, NULL)->holds = true;
}

/* By the plan at the end, so what the agent then asked for and got is left out. */
static void add(struct refusals *all, const struct refusal *it)
{
    AUTO_FREE char *directory = path_parent(it->path);
    const struct zone *zone = plan_zone_at(&all->plan, it->path);
    const struct zone *inner =
        it->kind == REFUSED_HELD ? zones_holding_in_place(&all->plan, it->path) : NULL;
    if (it->kind == REFUSED_UNSAFE) {
        add_to_group(all, it, NULL, it->cause, NULL);
    } else if (zone_lets_change(zone)) {
        if (inner)
            add_held(all, it, inner);
        else if (it->kind == REFUSED_HELD && !zone_lets_change(plan_zone_at(&all->plan, directory)))
            add_outside(all, it, plan_zone_at(&all->plan, directory));
    } else if (zone && (zone_shows(zone) || strncmp(zone->rule, BUILT_IN, strlen(BUILT_IN)) != 0)) {
        add_in_zone(all, it, zone);
    } else if (!zones_hide_key(&all->plan, it->path)) {
        add_outside(all, it, zone);
    }
}

static void load(const struct context *context, struct refusals *ret)
{
    AUTO_FREE char *path = path_join(context->store, REFUSALS_NAME);
    if (read_file(AT_FDCWD, path, FILE_BYTES, &ret->text) < 0)
        return;
    struct record_reader reader = record_reader(&ret->text, false);
    if (record_header(&reader, REFUSALS_FORMAT, REFUSALS_VERSION) < 0 ||
        context_load_plan(context, &ret->plan) < 0)
        return;
    struct record record;
    for (int got; (got = record_next(&reader, &record)) != 0;)
        if (got > 0)
            take_record(ret, &record, context->started);
    for (size_t i = 0; i < ret->count; i++)
        if (ret->item[i].path)
            add(ret, &ret->item[i]);
}

static void say_group(const struct group *group)
{
    AUTO_BUF struct buf line = {0};
    for (size_t i = 0; i < group->shown.count; i++) {
        AUTO_FREE char *name = short_path(group->shown.item[i]);
        buf_printf(&line, "%s%s", i ? ", " : "", name);
    }
    if (group->count > group->shown.count)
        buf_printf(&line, " and %zu more", group->count - group->shown.count);
    const bool is_secret = group->zone && group->zone->flags & ZONE_BLANK;
    AUTO_FREE char *place = group->zone ? short_path(group->zone->path) : NULL;
    if (group->cause)
        buf_printf(&line, ": %s", group->cause);
    else if (is_secret)
        buf_printf(&line, ": %s may hold secrets (%s)", place, group->zone->rule);
    else if (group->zone && group->holds && group->zone->flags & ZONE_GUARDED)
        buf_printf(&line, ": %s is guarded (%s)", place, group->zone->rule);
    else if (group->zone && group->holds)
        buf_printf(&line, ": %s is a %s zone (%s)", place, zone_kind_name(group->zone->kind),
                   group->zone->rule);
    else if (group->zone)
        buf_printf(&line, ": %s zone (%s)", zone_kind_name(group->zone->kind), group->zone->rule);
    else
        buf_text(&line, ": outside the zones");
    AUTO_FREE char *word = group->target ? shell_path(group->target) : NULL;
    if (word)
        buf_printf(&line, "; to %s: --write %s", is_secret ? "show it and allow" : "allow", word);
    else if (group->holds)
        buf_text(&line, ", which holds it in place; do that yourself");
    say("refused to %s %s", group->act, line.data);
}

void refusals_say(const struct context *context)
{
    CLEANUP(refusals_free) struct refusals all = {0};
    load(context, &all);
    size_t rest = all.total;
    for (size_t i = 0; i < all.group_count && i < LINES_SHOWN; i++) {
        say_group(&all.groups[i]);
        rest -= all.groups[i].count;
    }
    if (rest)
        say("refused %zu%s more change%s in other places", rest, all.more ? " or" : "",
            plural(rest + all.more));
    else if (all.more && all.total)
        say("refused more changes, too many to count");
}

void refusals_json(const struct context *context)
{
    CLEANUP(refusals_free) struct refusals all = {0};
    load(context, &all);
    json_open("refused", '[');
    for (size_t i = 0; i < all.group_count && i < GROUPS_IN_JSON; i++) {
        const struct group *group = &all.groups[i];
        json_open(NULL, '{');
        json_text("act", group->act);
        json_number("count", (int64_t)group->count);
        json_strings("paths", &group->shown);
        json_text("zone", group->zone ? zone_kind_name(group->zone->kind) : NULL);
        json_text("rule", group->zone ? group->zone->rule : NULL);
        json_text("error", group->cause);
        json_text("option", group->target ? "--write" : NULL);
        json_text("option_path", group->target);
        json_close('}');
    }
    json_close(']');
    json_bool("refused_more", all.more || all.group_count > GROUPS_IN_JSON);
}
