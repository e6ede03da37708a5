#include "survey/carry/admit.h"

#include "base/path.h"

#include <fnmatch.h>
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

static void learn_closed(struct carrier *carrier)
{
    const struct survey *survey = carrier->survey;
    for (size_t i = 0; i < survey->profile->path_count; i++) {
        const struct path_rule *rule = &survey->profile->paths[i];
        if (rule->use != PATH_SECRET && rule->use != PATH_UNTRACKED_SECRET &&
            rule->use != PATH_SENSITIVE && !(rule->use == ZONE_HIDE && secrets_take(rule)))
            continue;
        const bool rooted = *rule->path == '~' || *rule->path == '/';
        AUTO_FOUND struct found found = {0};
        if (rooted)
            found = user_dirs_resolve(survey->user, "/", rule->path);
        AUTO_FREE char *pattern = rooted ? xstrdup(found.path) : xprintf("*/%s", rule->path);
        strings_add(&carrier->closed, pattern);
    }
    carrier->knows_closed = true;
}

static bool is_secret(struct carrier *carrier, const char *path)
{
    if (!carrier->knows_closed)
        learn_closed(carrier);
    for (size_t i = 0; i < carrier->closed.count; i++) {
        const char *pattern = carrier->closed.item[i];
        /* A wildcard in a name must not reach over a slash, so each tail is tried. */
        const bool anywhere = *pattern == '*';
        for (const char *at = path; at; at = anywhere ? strchr(at + 1, '/') : NULL)
            if (fnmatch(pattern + anywhere, at, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
                return true;
    }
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
