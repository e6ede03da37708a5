#include "survey/survey.h"

#include "base/error.h"
#include "base/path.h"
#include "survey/guards.h"
#include "survey/keys.h"
#include "survey/machine.h"
#include "survey/secrets.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORK_TREE_RULE BUILT_IN "the work tree"

static void claim_user_dirs(struct survey *survey)
{
    for (size_t i = 0; i < USER_DIRS; i++)
        if (survey->user->xdg[i])
            claims_add(&survey->claims, ROLE_USER_DIR, survey->profile->user_dirs,
                       survey->user->xdg[i], 0, USER_DIR_RULE);
}

/* Whether a directory holds too much to be given away only because the user stands in it. */
static bool is_too_wide(const struct survey *survey, const char *path)
{
    for (size_t i = 0; i < survey->claims.count; i++) {
        const struct claim *claim = &survey->claims.item[i];
        if (claim->role == ROLE_BASE && strcmp(claim->path, path) == 0)
            return true;
    }
    return path_below(path, survey->user->home) || path_is_kernel(path) ||
           (path_below("/dev", path) && !path_below("/dev/shm", path));
}

const char *survey_earlier_work_tree(const struct plan *earlier)
{
    for (size_t i = 0; earlier && i < earlier->zone_count; i++)
        if (strcmp(earlier->zones[i].rule, WORK_TREE_RULE) == 0)
            return earlier->zones[i].path;
    return NULL;
}

/* The top of the repository that holds the current directory, else that directory, else NULL. */
static const char *find_work_tree(struct survey *survey)
{
    const struct user_dirs *user = survey->user;
    struct git_dirs *repository = &survey->repository;
    if (git_find(user, user->here, repository) && !is_too_wide(survey, repository->top) &&
        !user_dirs_is_xdg(user, repository->top))
        return repository->top;
    git_dirs_free(repository);
    return is_too_wide(survey, user->here) ? NULL : user->here;
}

static int claim_work_tree(struct survey *survey)
{
    const struct git_dirs *repository = &survey->repository;
    const char *kept = survey_earlier_work_tree(survey->earlier);
    const char *top = kept ? kept : find_work_tree(survey);
    if (!top)
        return 0;
    AUTO_FOUND struct found found = disk_find("/", top);
    if (found.error || found.links.count)
        return fail(found.error ? found.error : ELOOP, "cannot use the work tree %s: %m", top);
    if (kept)
        git_open(survey->user, kept, &survey->repository);
    survey->claims.work_tree = xstrdup(top);
    enum zone_kind kind = survey->profile->work_tree;
    if (kind == ZONE_WRITE && user_dirs_is_xdg(survey->user, top))
        kind = ZONE_PROTECT;
    /* Resuming a context from another directory does not give it that directory. */
    if (kept || !survey->earlier)
        claims_add(&survey->claims, ROLE_WORK_TREE, kind, top, 0, WORK_TREE_RULE);
    if (repository->common_dir && !path_below(top, repository->common_dir))
        claims_add(&survey->claims, ROLE_GIT, kind, repository->common_dir, 0,
                   BUILT_IN "the work tree's git directory");
    if (repository->top && !repository->git_dir)
        strings_add(&survey->notices, "the git directory that .git names does not name this work "
                                      "tree in turn, so it is left out (--write adds it)");
    return 0;
}

/* Whether a path that does not exist was probably meant as several. */
static bool looks_like_many(const struct path_rule *rule)
{
    const char *typed = rule->path;
    const bool is_pattern =
        secrets_take(rule) || (rule->use == PATH_GUARD && path_rule_is_relative(rule));
    return (wildcard_is_in(typed) && !is_pattern) || strstr(typed, " *.") || strstr(typed, ",*") ||
           strstr(typed, ", ") || strstr(typed, ",/") || strstr(typed, ",~/") ||
           strstr(typed, " /") || strstr(typed, " ~/");
}

/* An agent may have put a link into the project, to be given its target in the next run. */
static int check_links(const struct path_rule *rule, const struct found *found, const char *project)
{
    if (!project || rule->required || rule->use == ZONE_HIDE ||
        (rule->use != ZONE_WRITE && path_below(project, found->path)))
        return 0;
    for (size_t i = 0; i < found->links.count; i++)
        if (path_below(project, found->links.item[i]))
            return fail(ELOOP, "%s: %s is a symlink in the project (name its target, %s)",
                        rule->origin, found->links.item[i], found->path);
    return 0;
}

static int claim_rule(struct survey *survey, const struct path_rule *rule)
{
    const bool is_zone = rule->use < ZONE_KINDS && !secrets_take(rule);
    if (!is_zone && !looks_like_many(rule))
        return 0;
    const char *top = survey->claims.work_tree;
    const char *base = rule->base ? rule->base : top ? top : survey->user->here;
    AUTO_FOUND struct found found = user_dirs_resolve(survey->user, base, rule->path);
    if (found.error && rule->required)
        return fail(found.error, "%s %s: %m", rule->origin, rule->path);
    if (found.error && looks_like_many(rule))
        return fail(found.error, "%s: %s: %m (write one path a line%s)", rule->origin, rule->path,
                    secrets_take(rule) ? "" : ", with no wildcard");
    if (!is_zone)
        return 0;
    TRY(check_links(rule, &found, top));
    TRY(check_links(rule, &found, rule->base));
    claims_add(&survey->claims, ROLE_NAMED, (enum zone_kind)rule->use, found.path, found.error,
               rule->origin);
    return 0;
}

static int claim_rules(struct survey *survey, bool required)
{
    for (size_t i = 0; i < survey->profile->path_count; i++)
        if (survey->profile->paths[i].required == required)
            TRY(claim_rule(survey, &survey->profile->paths[i]));
    return 0;
}

static bool is_secret_rule(const struct profile *profile, const char *origin)
{
    for (size_t i = 0; i < profile->path_count; i++)
        if (profile->paths[i].use >= ZONE_KINDS && strcmp(profile->paths[i].origin, origin) == 0)
            return true;
    return false;
}

/* What was asked for by name holds again. All else is worked out afresh. */
static void claim_earlier(struct survey *survey, bool options)
{
    for (size_t i = 0; survey->earlier && i < survey->earlier->zone_count; i++) {
        const struct zone *zone = &survey->earlier->zones[i];
        if ((*zone->rule == '-') != options)
            continue;
        if (zone->flags & ~(unsigned)(ZONE_SENSITIVE | ZONE_WATCHED) ||
            strncmp(zone->rule, BUILT_IN, strlen(BUILT_IN)) == 0 ||
            (zone->kind == ZONE_HIDE && is_secret_rule(survey->profile, zone->rule)))
            continue;
        AUTO_FOUND struct found found = disk_find("/", zone->path);
        claims_add(&survey->claims, ROLE_NAMED, zone->kind, zone->path,
                   found.links.count ? -ELOOP : found.error, zone->rule);
    }
}

static void claim_state(struct survey *survey)
{
    const char *state = survey->user->own_state;
    claims_add(&survey->claims, ROLE_STATE, ZONE_HIDE, state, 0, BUILT_IN "agentuser's records");
    if (!survey->profile->lasting_home)
        return;
    /* A profile that is given as a file never shares the login of one with the same name. */
    AUTO_BUF struct buf name = {0};
    buf_text(&name, "homes/");
    const char *owner = survey->profile->home_name;
    for (const char *at = owner ? owner : survey->profile->name; *at; at++)
        buf_printf(&name, strchr("/%", *at) ? "%%%02X" : "%c", *at);
    AUTO_FOUND struct found home = disk_find(state, name.data);
    survey->home = TAKE_PTR(home.path);
    claims_add(&survey->claims, ROLE_HOME, ZONE_WRITE, survey->home, 0,
               BUILT_IN "the profile's lasting home");
}

int survey_run(struct survey *survey)
{
    machine_claim(survey->user, &survey->claims);
    claim_user_dirs(survey);
    TRY(claim_work_tree(survey));
    /* A profile that was edited since has the last word over its earlier self. */
    claim_earlier(survey, false);
    TRY(claim_rules(survey, false));
    claim_earlier(survey, true);
    TRY(claim_rules(survey, true));
    claim_state(survey);
    struct showing showing = {survey->user, &survey->claims, &survey->variables,
                              .notices = &survey->notices, .lasting_home = survey->home};
    TRY(tools_find(&showing, survey->profile, survey->command, &survey->tools));
    secrets_find(survey->user, survey->profile, &survey->claims, &survey->secrets);
    guards_find(survey->user, survey->profile, &survey->claims, &survey->notices);
    keys_claim(survey->user, &survey->profile->terms, &survey->claims);
    return 0;
}

void survey_free(struct survey *survey)
{
    claims_free(&survey->claims);
    secrets_free(&survey->secrets);
    git_dirs_free(&survey->repository);
    strings_free(&survey->variables);
    tools_free(&survey->tools);
    strings_free(&survey->notices);
    free_at(&survey->home);
}
