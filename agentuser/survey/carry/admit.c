#include "survey/carry/admit.h"

#include "base/path.h"

#include <string.h>

/* The top of what an agent may have been given around a path, to be freed; or NULL. */
static char *project_of(const struct job *job, const char *path)
{
    const char *home = job->carrier->survey->user->home;
    const struct zone *zone = plan_zone_at(&job->carrier->launch->plan, path);
    if (zone && zone->kind != ZONE_SCRATCH && zone_lets_create(zone))
        return xstrdup(zone->path);
    AUTO_FREE char *directory = path_parent(path);
    while (!path_below(directory, home)) {
        if (disk_has(directory, ".git"))
            return TAKE_PTR(directory);
        AUTO_FREE char *below = directory;
        directory = path_parent(below);
    }
    return NULL;
}

bool admit_reference(const struct job *job, const char *from, const char *to)
{
    AUTO_FREE char *project = project_of(job, from);
    return !project || path_below(project, to);
}

static void learn_patterns(struct carrier *carrier)
{
    const struct survey *survey = carrier->survey;
    for (size_t i = 0; i < survey->profile->path_count; i++) {
        const struct path_rule *rule = &survey->profile->paths[i];
        const bool hides = rule->use == PATH_SECRET || rule->use == PATH_SENSITIVE ||
                           (rule->use == ZONE_HIDE && secrets_take(rule));
        if (!hides && rule->use != PATH_UNTRACKED_SECRET && rule->use != PATH_TEMPLATE)
            continue;
        struct secret_pattern *pattern = PUSH(carrier->patterns, carrier->pattern_count);
        pattern->use = hides ? PATH_SECRET : rule->use;
        const bool rooted = *rule->path == '~' || *rule->path == '/';
        const char *rest = rule->path + (strncmp(rule->path, "./", 2) == 0 ? 2 : 0);
        AUTO_FOUND struct found found = {0};
        if (rooted)
            found = user_dirs_resolve(survey->user, "/", rule->path);
        pattern->wildcard = wildcard_make("/", rooted ? found.path + 1 : rest, !rooted);
        /* A link into a dotfiles repository is as secret as the file there. */
        if (!found.links.count)
            continue;
        AUTO_FREE char *typed =
            xprintf("%s%s", *rest == '~' ? survey->user->home : "", rest + (*rest == '~'));
        const struct secret_pattern link = {pattern->use, wildcard_make("/", typed + 1, false)};
        *PUSH(carrier->patterns, carrier->pattern_count) = link;
    }
}

static bool has_pattern(const struct carrier *carrier, int use, const char *path, size_t size)
{
    for (size_t i = 0; i < carrier->pattern_count; i++)
        if (carrier->patterns[i].use == use &&
            wildcard_matches(&carrier->patterns[i].wildcard, path, size))
            return true;
    return false;
}

static bool is_secret(struct carrier *carrier, const char *path)
{
    if (!carrier->pattern_count)
        learn_patterns(carrier);
    size_t size = strlen(path);
    if (has_pattern(carrier, PATH_UNTRACKED_SECRET, path, size) &&
        !has_pattern(carrier, PATH_TEMPLATE, path, size))
        return true;
    for (; size; size = (size_t)((const char *)memrchr(path, '/', size) - path))
        if (has_pattern(carrier, PATH_SECRET, path, size))
            return true;
    return false;
}

/* Whether a rule keeps the agent from reading there: one by name, or with `all` any. */
static bool is_withheld(const struct survey *survey, const char *path, bool all)
{
    for (size_t i = 0; i < survey->claims.count; i++) {
        const struct claim *claim = &survey->claims.item[i];
        const bool counts = claim->role == ROLE_NAMED || claim->role == ROLE_STATE ||
                            strcmp(claim->rule, KEY_RULE) == 0 ||
                            (all && claim->role == ROLE_USER_DIR);
        if (counts && (claim->kind == ZONE_HIDE || claim->kind == ZONE_PRIVATE) &&
            path_below(claim->path, path))
            return true;
    }
    return path_is_kernel(path);
}

const char *admit_objection(struct job *job, const struct pending *file, const struct found *found)
{
    for (size_t i = 0; i < found->links.count; i++)
        if (!admit_reference(job, found->links.item[i], found->path))
            return "a link that leads out of its project";
    if (is_withheld(job->carrier->survey, found->path, file->how == PENDING_MENTIONED))
        return "hidden";
    /* To name a secret file in a line is how its other settings are carried. */
    const bool meant =
        file->how == PENDING_NAMED && (!strcmp(path_name(file->source), path_name(found->path)) ||
                                       is_secret(job->carrier, file->source));
    if (!meant && is_secret(job->carrier, found->path))
        return "a secret";
    return NULL;
}

bool admit_is_zoned(const struct job *job, const char *target)
{
    const char *home = job->carrier->survey->user->home;
    AUTO_FREE char *path = path_join(home, target);
    const struct zone *zone = plan_zone_at(&job->carrier->launch->plan, path);
    return zone && zone_lets_read(zone) && !path_below(zone->path, home);
}
