#include "survey/sensitive.h"

#include "base/path.h"
#include "survey/git.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define IN_GIT_DIR ".git/"

struct sensitive_search {
    const struct user_dirs *user;
    const struct profile *profile;
    struct claims *claims;
    struct strings *notices;
};

static void guard(struct sensitive_search *search, const char *directory, const char *name,
                  const char *rule)
{
    AUTO_FOUND struct found found = user_dirs_resolve(search->user, directory, name);
    claims_add(search->claims, ROLE_GUARD, ZONE_READ, found.path, found.error, rule);
    for (size_t i = 0; i < found.links.count; i++)
        claims_add(search->claims, ROLE_LINK, ZONE_READ, found.links.item[i], 0, rule);
}

static bool is_tracked(const struct user_dirs *user, const char *path)
{
    AUTO_FREE char *directory = path_parent(path);
    AUTO_GIT_DIRS struct git_dirs repository = {0};
    return git_find(user, directory, &repository) && git_tracks(user, &repository, path);
}

static void look_for(struct sensitive_search *search, const char *directory,
                     const struct path_rule *rule)
{
    if (rule->use == PATH_GUARD) {
        guard(search, directory, rule->path, rule->origin);
        return;
    }
    AUTO_FOUND struct found found = user_dirs_resolve(search->user, directory, rule->path);
    bool local = rule->use == PATH_UNTRACKED_SECRET;
    /* People link a history to /dev/null, and call a Python environment .env. */
    if (found.error == -ENOENT || S_ISCHR(found.mode) || path_below(found.path, directory))
        return;
    if (local && !found.error && (!S_ISREG(found.mode) || is_tracked(search->user, found.path)))
        return;
    claims_add(search->claims, local ? ROLE_LOCAL : ROLE_SECRET, ZONE_HIDE, found.path, found.error,
               rule->origin);
}

/* A guard on .git/NAME holds for NAME in every git directory of the repository. */
static void guard_git_dir(struct sensitive_search *search, const char *git_dir)
{
    for (size_t i = 0; i < search->profile->path_count; i++) {
        const struct path_rule *rule = &search->profile->paths[i];
        if (rule->use == PATH_GUARD && strncmp(rule->path, IN_GIT_DIR, strlen(IN_GIT_DIR)) == 0)
            guard(search, git_dir, rule->path + strlen(IN_GIT_DIR), rule->origin);
    }
}

static void guard_repository(struct sensitive_search *search, const char *top)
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

static bool is_relative(const struct path_rule *rule)
{
    return !rule->base && *rule->path != '/' && *rule->path != '~';
}

static void search_top(struct sensitive_search *search, const char *top)
{
    AUTO_FOUND struct found found = disk_find("/", top);
    if (!S_ISDIR(found.mode))
        return;
    for (size_t i = 0; i < search->profile->path_count; i++) {
        const struct path_rule *rule = &search->profile->paths[i];
        if (rule->use >= ZONE_KINDS && rule->use != PATH_SENSITIVE && is_relative(rule))
            look_for(search, top, rule);
    }
    guard_repository(search, top);
}

void sensitive_find(const struct user_dirs *user, const struct profile *profile,
                    struct claims *claims, struct strings *notices)
{
    struct sensitive_search search = {user, profile, claims, notices};
    CLEANUP(strings_free) struct strings tops = {0};
    for (size_t i = 0; i < claims->count; i++) {
        const struct claim *claim = &claims->item[i];
        bool opens = claim->role == ROLE_WORK_TREE || claim->role == ROLE_NAMED ||
                     (claim->role == ROLE_USER_DIR && claim->kind != ZONE_PRIVATE);
        if (opens && claim->kind != ZONE_HIDE && !strings_has(&tops, claim->path))
            strings_add(&tops, claim->path);
    }
    for (size_t i = 0; i < tops.count; i++)
        search_top(&search, tops.item[i]);
    for (size_t i = 0; i < profile->path_count; i++) {
        const struct path_rule *rule = &profile->paths[i];
        if (rule->use >= ZONE_KINDS && rule->use != PATH_SENSITIVE && !is_relative(rule))
            look_for(&search, rule->base ? rule->base : "/", rule);
    }
    guard(&search, user->config, "agentuser", BUILT_IN "agentuser's settings");
    guard(&search, "/", CONFIG_DIR, BUILT_IN "agentuser's settings");
    for (size_t i = 0; i < profile->files.count; i++)
        guard(&search, "/", profile->files.item[i], BUILT_IN "agentuser's settings");
}
