#include "survey/secrets.h"

#include "base/path.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

struct secret_survey {
    const struct user_dirs *user;
    struct claims *claims;
    struct secrets *secrets;
    struct strings tops;
};

bool secrets_take(const struct path_rule *rule)
{
    return rule->use == PATH_SECRET || rule->use == PATH_UNTRACKED_SECRET ||
           rule->use == PATH_TEMPLATE || rule->use == PATH_NO_SEARCH ||
           (rule->use == ZONE_HIDE && wildcard_is_in(rule->path));
}

static bool is_shipped(const char *origin)
{
    return path_below(DATA_DIR, origin);
}

void secrets_add_match(struct secrets *secrets, size_t rule, const char *name, const char *path)
{
    *PUSH(secrets->matches, secrets->match_count) =
        (struct secret_match){xstrdup(name), path ? xstrdup(path) : NULL, rule};
}

static void look_at(struct secret_survey *survey, const char *directory, size_t index)
{
    const struct secret_rule *rule = &survey->secrets->rules[index];
    AUTO_FOUND struct found found = user_dirs_resolve(survey->user, directory, rule->typed);
    if (found.error == -ENOENT)
        return;
    secrets_add_match(survey->secrets, index, found.links.count ? found.links.item[0] : found.path,
                      found.path);
    /* People link a history to /dev/null. */
    if (rule->use == PATH_SECRET && !S_ISCHR(found.mode) && !path_below(found.path, directory))
        claims_add(survey->claims, ROLE_SECRET, ZONE_HIDE, found.path, found.error, rule->origin);
}

/* It may lie where no search goes, as in a tool's directory. */
static void expand(struct secrets *secrets, size_t index, const char *directory,
                   const char *pattern)
{
    AUTO_BUF struct buf whole = {0};
    for (const char *at = directory; *at; at++)
        buf_printf(&whole, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    buf_printf(&whole, "%s%s", directory[1] ? "/" : "", pattern);
    glob_t list = {0};
    glob(whole.data, GLOB_PERIOD | GLOB_NOSORT, NULL, &list);
    for (size_t i = 0; i < list.gl_pathc; i++)
        if (path_is_clean(list.gl_pathv[i]))
            secrets_add_match(secrets, index, list.gl_pathv[i], NULL);
    globfree(&list);
}

/* For a path that says where it starts. The part before its first wildcard may hold symlinks. */
static void add_anchored(struct secret_survey *survey, const char *directory, size_t index)
{
    struct secret_rule *rule = &survey->secrets->rules[index];
    const char *typed = rule->typed;
    const char *slash = memrchr(typed, '/', strcspn(typed, "*?["));
    if (!slash || (!strpbrk(slash, "*?[") && rule->use <= PATH_UNTRACKED_SECRET))
        return;
    AUTO_FREE char *fixed = xmemdup(typed, (size_t)(slash + 1 - typed));
    AUTO_FOUND struct found top = user_dirs_resolve(survey->user, directory, fixed);
    *PUSH(rule->wildcards, rule->wildcard_count) = wildcard_make(top.path, slash + 1, false);
    if (rule->use <= PATH_UNTRACKED_SECRET && *typed != '.')
        expand(survey->secrets, index, top.path, slash + 1);
}

static bool is_anchored(const char *typed)
{
    return strchr("/~", *typed) || strncmp(typed, "./", 2) == 0 || strncmp(typed, "../", 3) == 0;
}

static void add_rule(struct secret_survey *survey, const struct path_rule *given)
{
    struct secrets *secrets = survey->secrets;
    const size_t index = secrets->rule_count;
    struct secret_rule *rule = PUSH(secrets->rules, secrets->rule_count);
    *rule = (struct secret_rule){given->use == ZONE_HIDE ? PATH_SECRET : given->use,
                                 xstrdup(given->path), xstrdup(given->origin),
                                 .is_users = !is_shipped(given->origin) &&
                                             !path_below(CONFIG_DIR, given->origin)};
    secrets->thorough |=
        rule->use == PATH_SECRET && !is_shipped(rule->origin) && wildcard_is_in(rule->typed);
    const bool anchored = is_anchored(rule->typed);
    /* An option holds in all zones, wherever it was typed. */
    if (!anchored)
        *PUSH(rule->wildcards, rule->wildcard_count) =
            wildcard_make(given->base && !given->required ? given->base : "/", rule->typed, true);
    const bool relative = path_rule_is_relative(given);
    for (size_t i = 0; i < (relative ? survey->tops.count : 1); i++) {
        const char *directory = relative ? survey->tops.item[i] : given->base ? given->base : "/";
        if (anchored)
            add_anchored(survey, directory, index);
        if (rule->use <= PATH_UNTRACKED_SECRET && (anchored || !wildcard_is_in(rule->typed)))
            look_at(survey, directory, index);
    }
}

void secrets_find(const struct user_dirs *user, const struct profile *profile,
                  struct claims *claims, struct secrets *ret)
{
    struct secret_survey survey = {user, claims, ret, {0}};
    claims_tops(claims, &survey.tops);
    for (const struct claim *claim = claims->item; claim < claims->item + claims->count; claim++) {
        if (claim->role == ROLE_NAMED && !claim->error)
            strings_add(&ret->named, claim->path);
        /* A shipped profile names tools and their caches, and knows their secrets by name. */
        if (strings_has(&survey.tops, claim->path) && !is_shipped(claim->rule) &&
            !strings_has(&ret->tops, claim->path))
            strings_add(&ret->tops, claim->path);
    }
    for (size_t i = 0; i < profile->path_count; i++)
        if (secrets_take(&profile->paths[i]))
            add_rule(&survey, &profile->paths[i]);
    strings_free(&survey.tops);
}

bool secret_rule_matches(const struct secret_rule *rule, const char *path, size_t size)
{
    for (size_t i = 0; i < rule->wildcard_count; i++)
        if (wildcard_matches(&rule->wildcards[i], path, size))
            return true;
    return false;
}

void secrets_free(struct secrets *secrets)
{
    for (size_t i = 0; i < secrets->rule_count; i++) {
        struct secret_rule *rule = &secrets->rules[i];
        for (size_t j = 0; j < rule->wildcard_count; j++)
            wildcard_free(&rule->wildcards[j]);
        free(rule->wildcards);
        free(rule->typed);
        free(rule->origin);
    }
    for (size_t i = 0; i < secrets->match_count; i++) {
        free(secrets->matches[i].name);
        free(secrets->matches[i].path);
    }
    free(secrets->rules);
    free(secrets->matches);
    strings_free(&secrets->tops);
    strings_free(&secrets->named);
    *secrets = (struct secrets){0};
}
