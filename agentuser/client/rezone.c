#include "client/rezone.h"

#include "base/error.h"
#include "client/home_points.h"
#include "client/keeper.h"
#include "client/secrets.h"
#include "policy/marks.h"
#include "policy/profile.h"
#include "policy/regrant.h"
#include "policy/subset.h"
#include "policy/zones.h"
#include "store/lookup.h"
#include "survey/gitexposed.h"
#include "survey/prepare.h"
#include "survey/trust.h"
#include "terminal/output.h"

#include <string.h>

void rezone_free(struct rezoning *it)
{
    subject_close(&it->subject);
    plan_free(&it->plan);
    plan_free(&it->delta);
    strings_free(&it->notices);
}

/* A frozen agent's git cannot be told to leave a blank file alone, so these are unreadable. */
static int hide_secrets(struct launch *launch, const char *path, bool write)
{
    CLEANUP(secret_search_free) struct secret_search search = {0};
    strings_free(&launch->secrets.tops);
    strings_add(&launch->secrets.tops, path);
    TRY(secrets_begin(&search, launch));
    TRY(secrets_step(&search, SIZE_MAX));
    TRY(secrets_settle(&search));
    for (size_t i = 0; write && i < launch->plan.zone_count; i++)
        launch->plan.zones[i].flags &= ~(unsigned)(ZONE_BLANK | ZONE_ALIKE);
    return known_secrets_add(&search.fresh);
}

/* Plans a resume with that option, so that the policy finds the secrets and guards. */
int rezone_give(struct rezoning *it, const char *path, bool write)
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
    AUTO_TERMS struct terms terms = {0};
    TRY(context_load_terms(context, &terms));
    for (const struct term *term = terms.item; term < terms.item + terms.count; term++)
        if (strcmp(term->section, "paths") == 0 && strcmp(term->key, "hide") == 0)
            TRY(profile_set(&rules, "paths", "hide", term->value,
                            &(struct source){term->origin, NULL, true}));
    const struct request request = {.operands = (char *[]){NULL}, .rules = &rules};
    TRY(launch_prepare(&request, &it->plan, context->profile, &launch));
    TRY(hide_secrets(&launch, path, write));
    const struct zone *zone = plan_zone_at(&launch.plan, path);
    if (!zone || strcmp(zone->path, path) != 0 || !regrant_is_given(&launch.plan, path, write))
        return fail(EPERM, "cannot grant %s (see agentuser explain)", path);
    if ((zone = marks_find_unwatched(&it->plan, &launch.plan, path)))
        return fail(EPERM,
                    "cannot grant %s: %s may hold sensitive or marked files, which a live context "
                    "cannot begin to watch (destroy it, and resume it with %s)",
                    path, zone->path, option);
    if (it->plan.home_at && strcmp(it->plan.home_at, path) == 0)
        say("the agent's ~ is now your home, which covers its own with its settings and login "
            "(to keep those, grant folders in it)");
    regrant_give(&it->plan, &launch.plan, path, write, &it->delta);
    gitexposed_tell(&launch, path, &it->notices);
    for (size_t i = 0; i < launch.guarded.count; i++)
        if (!strings_has(&context->guarded, launch.guarded.item[i]))
            strings_add(&context->guarded, launch.guarded.item[i]);
    return 0;
}

static int check_within_parent(const struct rezoning *it)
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

int rezone_apply(struct rezoning *it, bool giving)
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
    AUTO_CLOSE int points = -1;
    TRY(home_points_make(&it->plan, &points));
    TRY(keeper_ask(it->subject.keeper, "rezone", &it->delta));
    return context_save(context, &it->plan);
}

int grant_path(const char *uuid, const char *path, bool write, struct strings *notices)
{
    CLEANUP(rezone_free) struct rezoning it = {.subject = SUBJECT_INIT};
    TRY(subject_open(uuid, true, &it.subject));
    if (!it.subject.frozen)
        return fail(ESRCH, "the context has ended");
    int result = context_load_plan(&it.subject.context, &it.plan);
    if (result >= 0)
        result = rezone_give(&it, path, write);
    if (result >= 0)
        result = rezone_apply(&it, true);
    for (size_t i = 0; result >= 0 && i < it.notices.count; i++)
        strings_add(notices, it.notices.item[i]);
    TRY(subject_thaw(&it.subject));
    return result;
}
