#include "survey/guards.h"

#include "base/path.h"
#include "survey/git.h"

#include <string.h>
#include <sys/stat.h>

#define IN_GIT_DIR ".git/"

struct guard_search {
    const struct user_dirs *user;
    const struct profile *profile;
    struct claims *claims;
    struct strings *notices;
};

static void guard(struct guard_search *search, const char *directory, const char *name,
                  const char *rule)
{
    AUTO_FOUND struct found found = user_dirs_resolve(search->user, directory, name);
    claims_add(search->claims, ROLE_GUARD, ZONE_READ, found.path, found.error, rule);
    for (size_t i = 0; i < found.links.count; i++)
        claims_add(search->claims, ROLE_LINK, ZONE_READ, found.links.item[i], 0, rule);
}

/* A guard on .git/NAME holds for NAME in every git directory of the repository. */
static void guard_git_dir(struct guard_search *search, const char *git_dir)
{
    for (size_t i = 0; i < search->profile->path_count; i++) {
        const struct path_rule *rule = &search->profile->paths[i];
        if (rule->use == PATH_GUARD && strncmp(rule->path, IN_GIT_DIR, strlen(IN_GIT_DIR)) == 0)
            guard(search, git_dir, rule->path + strlen(IN_GIT_DIR), rule->origin);
    }
}

static void guard_repository(struct guard_search *search, const char *top)
{
    AUTO_FOUND struct found dot_git = disk_find(top, ".git");
    if (!S_ISDIR(dot_git.mode))
        guard(search, top, ".git", BUILT_IN "it says where git finds its config");
    AUTO_GIT_DIRS struct git_dirs repository = {0};
    if (!git_open(search->user, top, &repository))
        return;
    CLEANUP(strings_free) struct strings dirs = {0};
    CLEANUP(strings_free) struct strings others = {0};
    if (!git_list_parts(search->user, &repository, &dirs, &others)) {
        AUTO_FREE char *notice =
            xprintf("%s has over %d git directories: the hooks and config of the rest are not "
                    "guarded",
                    top, GIT_DIR_LIMIT);
        strings_add(search->notices, notice);
    }
    for (size_t i = 0; i < dirs.count; i++)
        if (strcmp(dirs.item[i], dot_git.path) != 0)
            guard_git_dir(search, dirs.item[i]);
    for (size_t i = 0; i < others.count; i++)
        if (!path_below(others.item[i], top))
            guard(search, "/", others.item[i], BUILT_IN "git's config points to it");
}

static void search_top(struct guard_search *search, const char *top)
{
    AUTO_FOUND struct found found = disk_find("/", top);
    if (!S_ISDIR(found.mode))
        return;
    for (size_t i = 0; i < search->profile->path_count; i++) {
        const struct path_rule *rule = &search->profile->paths[i];
        if (rule->use == PATH_GUARD && path_rule_is_relative(rule))
            guard(search, top, rule->path, rule->origin);
    }
    guard_repository(search, top);
}

void guards_find(const struct user_dirs *user, const struct profile *profile, struct claims *claims,
                 struct strings *notices)
{
    struct guard_search search = {user, profile, claims, notices};
    CLEANUP(strings_free) struct strings tops = {0};
    claims_tops(claims, &tops);
    for (size_t i = 0; i < tops.count; i++)
        search_top(&search, tops.item[i]);
    for (size_t i = 0; i < profile->path_count; i++) {
        const struct path_rule *rule = &profile->paths[i];
        if (rule->use == PATH_GUARD && !path_rule_is_relative(rule))
            guard(&search, rule->base ? rule->base : "/", rule->path, rule->origin);
    }
    guard(&search, user->config, "agentuser", BUILT_IN "agentuser's settings");
    guard(&search, "/", CONFIG_DIR, BUILT_IN "agentuser's settings");
    for (size_t i = 0; i < profile->files.count; i++)
        guard(&search, "/", profile->files.item[i], BUILT_IN "agentuser's settings");
}
