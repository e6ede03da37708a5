/* agentuser grant and revoke: change the zones of a live context. */
#include "cli/grant.h"

#include "base/error.h"
#include "cli/commands.h"
#include "cli/keeper.h"
#include "cli/output.h"
#include "cli/request.h"
#include "cli/subject.h"
#include "history/family.h"
#include "history/lookup.h"
#include "policy/disk.h"
#include "policy/marks.h"
#include "policy/profile.h"
#include "policy/regrant.h"
#include "policy/subset.h"
#include "policy/trust.h"
#include "policy/zones.h"

#include <string.h>
#include <unistd.h>

struct regrant {
    struct subject subject;
    struct plan plan, delta;
};

static void regrant_free(struct regrant *it)
{
    subject_close(&it->subject);
    plan_free(&it->plan);
    plan_free(&it->delta);
}

/* Plans a resume with that option, so that the policy finds the secrets and guards. */
static int give(struct regrant *it, const char *path, bool write)
{
    if (regrant_is_given(&it->plan, path, write))
        return 0;
    if (zones_hide_key(&it->plan, path))
        return fail(EPERM, "cannot grant %s: it holds a credential's key", path);
    struct context *context = &it->subject.context;
    const char *option = write ? "--write" : "--read";
    AUTO_PROFILE struct profile rules = {0};
    CLEANUP(launch_free) struct launch launch = {0};
    TRY(profile_set(&rules, "paths", option + 2, path, &(struct source){option, NULL, true}));
    const struct request request = {.operands = (char *[]){NULL}, .rules = &rules};
    TRY(launch_prepare(&request, &it->plan, context->profile, &launch));
    const struct zone *zone = plan_zone_at(&launch.plan, path);
    if (!zone || strcmp(zone->path, path) != 0 || !regrant_is_given(&launch.plan, path, write))
        return fail(EPERM, "cannot grant %s (see agentuser explain)", path);
    if ((zone = marks_find_unwatched(&it->plan, &launch.plan, path)))
        return fail(EPERM,
                    "cannot grant %s: %s may hold sensitive or marked files, which a live context "
                    "cannot begin to watch (destroy it, and resume it with %s)",
                    path, zone->path, option);
    regrant_give(&it->plan, &launch.plan, path, write, &it->delta);
    for (size_t i = 0; i < launch.guarded.count; i++)
        if (!strings_has(&context->guarded, launch.guarded.item[i]))
            strings_add(&context->guarded, launch.guarded.item[i]);
    return 0;
}

static int plan_right(struct regrant *it, const struct right *right, bool giving)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (!here && *right->path != '/')
        return fail(ENOENT, "cannot find the current directory (give %s in full)", right->path);
    AUTO_FOUND struct found found = disk_find(here ? here : "/", right->path);
    if (found.error)
        return fail(found.error, "cannot %s %s: %m", giving ? "grant" : "revoke", right->path);
    if (giving)
        return give(it, found.path, right->write);
    regrant_take(&it->plan, found.path, right->write, &it->delta);
    return 0;
}

static int check_within_parent(const struct regrant *it)
{
    AUTO_CONTEXT struct context parent = {0};
    AUTO_PLAN struct plan held = {0};
    TRY(context_find(it->subject.context.parent, &parent));
    TRY(context_load_plan(&parent, &held));
    const char *path = subset_excess(&it->plan, &held);
    if (path)
        return fail(EPERM,
                    "at %s the child would have more than its parent (grant it to %.8s first)",
                    path, parent.uuid);
    return 0;
}

static int apply(struct regrant *it, bool giving)
{
    struct context *context = &it->subject.context;
    if (!it->delta.zone_count)
        return 0;
    if (it->plan.zone_count > PLAN_ZONES)
        return fail(E2BIG, "a context has at most %d zones (name their parents instead)",
                    PLAN_ZONES);
    AUTO_PLAN struct plan before = {0};
    TRY(context_load_plan(context, &before));
    marks_keep_watching(&before, &it->plan);
    if (giving && context->parent)
        TRY(check_within_parent(it));
    if (!giving)
        TRY(trust_note_revoked(context->store, &before));
    memcpy(it->delta.context, context->uuid, UUID_SIZE);
    it->delta.store = xstrdup(context->store);
    TRY(keeper_ask(it->subject.keeper, "rezone", &it->delta));
    return context_save(context, &it->plan);
}

static int rezone(struct regrant *it, const struct flags *flags, bool giving)
{
    TRY(context_load_plan(&it->subject.context, &it->plan));
    for (unsigned i = 0; i < flags->right_count; i++)
        TRY(plan_right(it, &flags->rights[i], giving));
    return apply(it, giving);
}

int grant_path(const char *uuid, const char *path, bool write)
{
    CLEANUP(regrant_free) struct regrant it = {.subject = SUBJECT_INIT};
    TRY(subject_open(&(struct flags){.context = uuid}, true, &it.subject));
    if (!it.subject.frozen)
        return fail(ESRCH, "the context has ended");
    int result = context_load_plan(&it.subject.context, &it.plan);
    if (result >= 0)
        result = give(&it, path, write);
    if (result >= 0)
        result = apply(&it, true);
    TRY(subject_thaw(&it.subject));
    return result;
}

static int end_wider_children(const struct regrant *it)
{
    AUTO_FAMILY struct family family = {0};
    TRY(family_load(&it->subject.context, &family));
    /* The youngest first: one whose parent had gone would be ending by itself. */
    for (size_t i = family.count; i-- > 0;) {
        const struct context *child = &family.member[i];
        AUTO_PLAN struct plan plan = {0};
        if (!context_is_live(child, NULL) ||
            (context_load_plan(child, &plan) == 0 && !subset_excess(&plan, &it->plan)))
            continue;
        AUTO_FREE char *label = context_label(child);
        if (keeper_destroy(child->uuid) < 0 && context_is_live(child, NULL))
            return fail(EIO, "cannot end the child %s, which keeps that right: %s", label,
                        failure());
        say("ended the child %s, which had that right too", label);
    }
    return 0;
}

static void report(const struct regrant *it, bool json)
{
    if (json) {
        json_open(NULL, '{');
        json_text("context", it->subject.context.uuid);
        json_open("zones", '[');
    } else if (!it->delta.zone_count) {
        say("nothing to change: that is so already");
    }
    for (size_t i = 0; i < it->delta.zone_count; i++) {
        const struct zone *zone = &it->delta.zones[i];
        const bool guarded = zone->flags & ZONE_GUARDED;
        if (!json) {
            AUTO_FREE char *shown = short_path(zone->path);
            print_line("%-7s  %s%s", zone_kind_name(zone->kind), shown,
                       guarded ? "  (guarded)" : "");
            continue;
        }
        json_open(NULL, '{');
        json_text("zone", zone_kind_name(zone->kind));
        json_text("path", zone->path);
        json_bool("guarded", guarded);
        json_close('}');
    }
    if (json) {
        json_close(']');
        json_close('}');
    }
}

static int change_rights(char **argv, bool giving)
{
    struct flags flags;
    if (!flags_parse(argv, NEEDS_CONTEXT | TAKES_RIGHTS, &flags))
        return EXIT_USAGE;
    if (!flags.right_count) {
        say("%s needs --read PATH or --write PATH", argv[0]);
        return EXIT_USAGE;
    }
    CLEANUP(regrant_free) struct regrant it = {.subject = SUBJECT_INIT};
    if (subject_open(&flags, true, &it.subject) < 0)
        return report_failure();
    if (!it.subject.frozen) {
        static const char *const zones[2][2] = {{"hide", "read"}, {"read", "write"}};
        say("%s is not live (give the zone as you resume it: agentuser run --context %s --%s PATH)",
            flags.context, flags.context, zones[giving][flags.rights[0].write]);
        return EXIT_FAILURE;
    }
    int status = rezone(&it, &flags, giving) < 0 ? report_failure() : EXIT_SUCCESS;
    if (subject_thaw(&it.subject) < 0 ||
        (status == EXIT_SUCCESS && !giving && end_wider_children(&it) < 0))
        return report_failure();
    if (status == EXIT_SUCCESS)
        report(&it, flags.json);
    /* A mount covers a name, and not what was reached through that name before. */
    if (status == EXIT_SUCCESS && !giving && it.delta.zone_count)
        say("a process that already stands there, or has a file open, may keep its rights (to be "
            "sure, destroy the context and resume it)");
    return status;
}

int command_grant(int argc, char **argv)
{
    (void)argc;
    return change_rights(argv, true);
}

int command_revoke(int argc, char **argv)
{
    (void)argc;
    return change_rights(argv, false);
}
