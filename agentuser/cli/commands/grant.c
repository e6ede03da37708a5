/* agentuser grant and revoke: change the zones of a live context. */
#include "base/error.h"
#include "base/path.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "client/keeper.h"
#include "client/rezone.h"
#include "policy/regrant.h"
#include "policy/services.h"
#include "policy/subset.h"
#include "store/family.h"
#include "survey/disk.h"
#include "terminal/output.h"

#include <string.h>
#include <unistd.h>

/* A lent device is a node of the context's own, which a zone around it would leave in reach. It
 * cannot be made read-only, so it goes whole. */
static int take_devices(struct rezoning *it, const char *path, bool write)
{
    CLEANUP(strings_free) struct strings all = TAKE(it->plan.services, (struct strings){0});
    for (size_t i = 0; i < all.count; i++) {
        const char *device = service_argument(all.item[i], "device");
        const bool is_below = device && path_below(path, device);
        if (is_below && !disk_allows(device, F_OK))
            return fail(ENODEV,
                        "cannot take back %s, which is gone (destroy the context, and resume it)",
                        device);
        if (is_below && (!write || disk_allows(device, W_OK)))
            regrant_take(&it->plan, device, false, &it->delta);
        else
            strings_add(&it->plan.services, all.item[i]);
    }
    return 0;
}

static int plan_right(struct rezoning *it, const struct right *right, bool giving)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (!here && *right->path != '/')
        return fail(ENOENT, "cannot find the current directory (give %s in full)", right->path);
    AUTO_FOUND struct found found = disk_find(here ? here : "/", right->path);
    if (found.error)
        return fail(found.error, "cannot %s %s: %m", giving ? "grant" : "revoke", right->path);
    if (giving)
        return rezone_give(it, found.path, right->write);
    TRY(take_devices(it, found.path, right->write));
    regrant_take(&it->plan, found.path, right->write, &it->delta);
    return 0;
}

/* So that explain tells the truth. */
static int deny_taken_devices(const struct rezoning *it)
{
    AUTO_TERMS struct terms terms = {0};
    CLEANUP(strings_free) struct strings names = {0};
    TRY(context_load_terms(&it->subject.context, &terms));
    services_list(&terms, &names);
    const size_t before = terms.count;
    for (size_t i = 0; i < names.count; i++)
        if (service_argument(names.item[i], "device") &&
            !strings_has(&it->plan.services, names.item[i]))
            terms_add(&terms, SERVICES, ruling_name(RULING_DENY), names.item[i], "--revoke");
    return terms.count > before ? context_save_terms(&it->subject.context, &terms) : 0;
}

static int rezone(struct rezoning *it, const struct flags *flags, bool giving)
{
    TRY(context_load_plan(&it->subject.context, &it->plan));
    for (unsigned i = 0; i < flags->right_count; i++)
        TRY(plan_right(it, &flags->rights[i], giving));
    TRY(rezone_apply(it, giving));
    return giving ? 0 : deny_taken_devices(it);
}

static int end_wider_children(const struct rezoning *it)
{
    AUTO_FAMILY struct family family = {0};
    TRY(family_load(&it->subject.context, &family));
    /* All are picked before any is ended, since its parent may then end by itself. */
    AUTO_FREE bool *wider = xcalloc(family.count + 1, sizeof *wider);
    for (size_t i = 0; i < family.count; i++) {
        const struct context *child = &family.member[i];
        AUTO_PLAN struct plan plan = {0};
        wider[i] = context_is_live(child, NULL) &&
                   (context_load_plan(child, &plan) != 0 || subset_excess(&plan, &it->plan));
    }
    for (size_t i = family.count; i-- > 0;) {
        const struct context *child = &family.member[i];
        if (!wider[i])
            continue;
        AUTO_FREE char *label = context_label(child);
        if (keeper_destroy(child->uuid) < 0 && context_is_live(child, NULL))
            return fail(EIO, "cannot end the child %s, which keeps that right: %s", label,
                        failure());
        say("ended the child %s, which had that right too", label);
    }
    return 0;
}

static void report(const struct rezoning *it, bool json)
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
    CLEANUP(rezone_free) struct rezoning it = {.subject = SUBJECT_INIT};
    if (subject_open(flags.context, true, &it.subject) < 0)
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
    for (size_t i = 0; status == EXIT_SUCCESS && i < it.notices.count; i++)
        say("%s", it.notices.item[i]);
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
