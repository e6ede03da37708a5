#include "survey/prepare.h"

#include "base/error.h"
#include "base/path.h"
#include "policy/environment.h"
#include "policy/hosts.h"
#include "survey/carry/carry.h"
#include "survey/catalog.h"
#include "survey/forwards.h"
#include "survey/gitseed.h"
#include "survey/guards.h"
#include "survey/home.h"
#include "survey/keys.h"
#include "survey/marked.h"
#include "survey/presets.h"
#include "survey/proxies.h"
#include "survey/services.h"
#include "survey/stand_ins.h"
#include "survey/survey.h"
#include "survey/tool_launch.h"
#include "survey/user_config.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int load_profile(const struct user_dirs *user, const char *word, const struct tie *tie,
                        const char *command, struct profile *ret)
{
    if (word || !tie)
        return catalog_load_for(user, word, command, ret);
    int error = catalog_load_for(user, tie->profile, command, ret);
    return error < 0 ? fail(error, "%s: %s", tie->origin, failure()) : 0;
}

/* From the weakest to the strongest: profile, config.ini, the earlier plan, the options. */
static int gather_rules(const struct request *request, const struct plan *earlier,
                        const char *earlier_profile, const struct user_dirs *user,
                        struct profile *ret)
{
    const char *kept = survey_earlier_work_tree(earlier);
    const char *directory = kept && !path_below(kept, user->here) ? kept : user->here;
    AUTO_USER_CONFIG struct user_config config = {0};
    TRY(user_config_load(user, &config));
    if (earlier_profile && !request->profile)
        TRY(catalog_load(user, earlier_profile, ret));
    else
        TRY(load_profile(user, request->profile, user_config_profile(&config, directory),
                         request->operands[0], ret));
    TRY(user_config_apply(&config, directory, ret));
    if (earlier) {
        ret->ttl = earlier->ttl;
        ret->acl_only = earlier->acl_only;
        ret->undo = earlier->undo;
        if (!request->profile)
            ret->limits = earlier->limits;
        ret->allow_basic &= earlier->allow_basic;
    }
    for (size_t i = 0; i < request->earlier_terms.count; i++) {
        const struct term *term = &request->earlier_terms.item[i];
        if (strncmp(term->origin, "--", 2) == 0)
            TRY(profile_set(ret, term->section, term->key, term->value,
                            &(struct source){term->origin, NULL, true}));
    }
    return profile_add(ret, request->rules, user->here, true);
}

static void add_all(struct strings *list, const struct strings *more)
{
    for (size_t i = 0; i < more->count; i++)
        strings_add(list, more->item[i]);
}

static bool can_start_in(const struct plan *plan, const char *directory)
{
    const struct zone *zone = directory ? plan_zone_at(plan, directory) : NULL;
    return zone && zone_shows(zone);
}

static void choose_directory(const struct survey *survey, struct launch *launch)
{
    const char *here = survey->user->here, *top = survey->claims.work_tree;
    bool left = survey->earlier && top && !path_below(top, here);
    if (can_start_in(&launch->plan, here) && !left) {
        launch->directory = xstrdup(here);
        return;
    }
    if (can_start_in(&launch->plan, top))
        launch->directory = xstrdup(top);
    AUTO_FREE char *notice =
        launch->directory
            ? xprintf("the agent starts in %s", top)
            : xprintf("%s is not given to the agent, so it starts in its own home (change to a "
                      "project, or name a zone such as --write)",
                      here);
    strings_add(&launch->notices, notice);
}

/* These would look names up, or open connections, on the agent's behalf. */
void launch_hide_network_services(struct plan *plan)
{
    static const char *const paths[] = {"/run/systemd/resolve", "/run/nscd", "/run/avahi-daemon",
                                        "/nix/var/nix/daemon-socket"};
    for (size_t i = 0; i < COUNT(paths); i++) {
        AUTO_FREE char *real = realpath(paths[i], NULL);
        if (real)
            plan_set_zone(plan, ZONE_HIDE, real, ZONE_OPTIONAL,
                          BUILT_IN "a way out of its network");
    }
}

/* Gives it a network of its own, whose one way out is the broker's proxy. */
static void launch_own_network(struct launch *launch)
{
    launch->plan.own_network = true;
    launch_hide_network_services(&launch->plan);
    environment_drop_proxies(&launch->environment);
}

static int flag_sensitive(const struct survey *survey, const struct path_rule *rule,
                          struct launch *launch)
{
    const char *top = survey->claims.work_tree;
    const char *base = rule->base ? rule->base : top ? top : survey->user->here;
    AUTO_FOUND struct found found = user_dirs_resolve(survey->user, base, rule->path);
    AUTO_FREE char *text = xprintf(BUILT_IN "sensitive by %s", rule->origin);
    if (found.error == -ENOENT) {
        AUTO_FREE char *notice =
            xprintf("%s: skipped sensitive %s: it does not exist", rule->origin, found.path);
        strings_add(&launch->notices, notice);
        return 0;
    }
    if (found.error)
        return fail(found.error, "%s: cannot look at %s: %m", rule->origin, found.path);
    if (!plan_zone_at(&launch->plan, found.path))
        return fail(EINVAL, "%s: %s is in no zone, so it cannot be watched (add read = %s)",
                    rule->origin, found.path, found.path);
    zones_flag(&launch->plan, found.path, ZONE_SENSITIVE, text);
    return 0;
}

/* Only a network of the context's own can be narrowed later. */
static int watch_reads(const struct survey *survey, struct launch *launch)
{
    struct plan *plan = &launch->plan;
    for (size_t i = 0; i < survey->profile->path_count; i++)
        if (survey->profile->paths[i].use == PATH_SENSITIVE)
            TRY(flag_sensitive(survey, &survey->profile->paths[i], launch));
    TRY(marked_watch(plan, &launch->notices));
    bool needed = hosts_children_only(&launch->terms);
    for (size_t i = 0; i < plan->zone_count; i++)
        needed |= (plan->zones[i].flags & (ZONE_SENSITIVE | ZONE_WATCHED)) != 0;
    if (needed && !plan->own_network)
        launch_own_network(launch);
    return 0;
}

int launch_prepare(const struct request *request, const struct plan *earlier,
                   const char *earlier_profile, struct launch *ret)
{
    *ret = (struct launch){0};
    AUTO_USER_DIRS struct user_dirs user = {0};
    TRY(user_dirs_find(&user));
    AUTO_PROFILE struct profile profile = {0};
    TRY(gather_rules(request, earlier, earlier_profile, &user, &profile));
    AUTO_SURVEY struct survey survey = {
        .user = &user, .profile = &profile, .earlier = earlier, .command = request->operands[0]};
    TRY(survey_run(&survey));
    AUTO_GITSEED struct gitseed git = {0};
    gitseed_survey(&survey, &git);
    TRY(tools_extend(&survey.tools, &profile));
    AUTO_OUTCOME struct outcome outcome = {0};
    TRY(zones_decide(&survey.claims, &ret->plan, &outcome));

    ret->plan.home = TAKE_PTR(survey.home);
    home_place(&user, &profile, ret);
    ret->secrets = TAKE(survey.secrets, (struct secrets){0});
    ret->plan.ttl = profile.ttl;
    ret->plan.acl_only = profile.acl_only;
    ret->plan.limits = profile.limits;
    ret->plan.undo = profile.undo;
    ret->plan.saved_limit = profile.saved_limit;
    for (size_t i = 0; i < profile.no_undo.count; i++) {
        const char *typed = profile.no_undo.item[i];
        AUTO_FREE char *pattern =
            xprintf("%s%s", *typed == '~' ? user.home : "", typed + (*typed == '~'));
        strings_add(&ret->plan.no_undo, pattern);
    }
    ret->plan.allow_basic = profile.allow_basic;
    ret->terms = TAKE(profile.terms, (struct terms){0});
    static const enum exec_rule exec_rules[] = {
        [RULING_ALLOW] = EXEC_ALLOW, [RULING_ASK] = EXEC_ASK, [RULING_DENY] = EXEC_DENY};
    ret->plan.exec = exec_rules[terms_ruling(&ret->terms, "exec", RULING_ALLOW)];
    ret->profile = TAKE_PTR(profile.name);
    TRY(services_settle(&user, &request->rules->terms, ret));
    add_all(&ret->notices, &survey.notices);
    add_all(&ret->notices, &outcome.notices);
    add_all(&ret->guarded, &outcome.guarded);
    guards_list_patterns(&profile, &ret->guard_patterns);
    add_all(&ret->skipped, &outcome.skipped);
    choose_directory(&survey, ret);
    environment_select(&survey.variables, environ, &ret->environment);
    environment_select(&profile.variables, environ, &ret->environment);
    tool_launch(&survey, ret);
    presets_settle(&profile.variables, ret->plan.home, &ret->terms, &ret->environment,
                   &ret->notices);
    if (ret->plan.own_network || hosts_restrict(&ret->terms))
        launch_own_network(ret);
    keys_withhold(&request->earlier_terms, &ret->environment);
    keys_withhold(&ret->terms, &ret->environment);
    keys_make_way(&user, &ret->terms, &ret->environment);
    ret->wants_keys = keys_are_wanted(&user, &ret->terms);
    TRY(carry_prepare(&survey, ret));
    stand_ins_add(ret);
    TRY(watch_reads(&survey, ret));
    proxies_withhold(&request->rules->variables, ret);
    TRY(forwards_launch(ret));
    gitseed_launch(&git, ret);
    home_link(&user, ret);
    ret->claims = TAKE(survey.claims, (struct claims){0});
    return 0;
}

int launch_make_state(const struct launch *launch)
{
    const char *home = launch->plan.home;
    for (const char *end = home; end && *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *part = xmemdup(home, (size_t)(end - home));
        if (access(part, F_OK) < 0 && mkdir(part, 0700) < 0 && errno != EEXIST)
            return fail(errno, "cannot make the profile's home %s: %m", home);
    }
    return 0;
}

const char *launch_work_tree(const struct plan *plan)
{
    return survey_earlier_work_tree(plan);
}
