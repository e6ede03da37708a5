#include "survey/guards.h"

#include "base/path.h"
#include "guard/routes.h"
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

/* Gives the mode of what is there. */
static mode_t guard(struct guard_search *search, const char *directory, const char *name,
                    const char *rule)
{
    AUTO_FOUND struct found found = user_dirs_resolve(search->user, directory, name);
    claims_add(search->claims, ROLE_GUARD, ZONE_READ, found.path, found.error, rule);
    for (size_t i = 0; i < found.links.count; i++)
        claims_add(search->claims, ROLE_LINK, ZONE_READ, found.links.item[i], 0, rule);
    return found.mode;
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

#define BY_CONFIG BUILT_IN "git's config points to it"

static void claim_routes(struct guard_search *search, const struct routes *routes, const char *rule)
{
    for (size_t i = 0; i < routes->places.count; i++)
        guard(search, "/", routes->places.item[i], rule);
    for (size_t i = 0; i < routes->links.count; i++)
        claims_add(search->claims, ROLE_LINK, ZONE_READ, routes->links.item[i], 0, rule);
}

/* A directory's symlinks run like its files. */
static void guard_with_links(struct guard_search *search, const char *top,
                             const struct path_rule *rule)
{
    AUTO_ROUTES struct routes routes = {search->user->home, .top = top};
    if (S_ISDIR(guard(search, top, rule->path, rule->origin)))
        routes_of_hooks(&routes, top, rule->path);
    claim_routes(search, &routes, rule->origin);
}

/* Those of the repositories below it are left to the warden. */
static void guard_routes(struct guard_search *search, const struct git_dirs *repository)
{
    const struct user_dirs *user = search->user;
    const char *global = getenv("GIT_CONFIG_GLOBAL");
    AUTO_ROUTES struct routes routes = {user->home, .top = repository->top};
    routes_of_config(&routes, "/", "/etc/gitconfig");
    routes_of_config(&routes, user->config, "git/config");
    routes_of_config(&routes, user->home, global ? global : ".gitconfig");
    routes_of_config(&routes, repository->common_dir, "config");
    routes_of_config(&routes, repository->git_dir, "config.worktree");
    routes_of_hooks(&routes, repository->common_dir, "hooks");
    claim_routes(search, &routes, BY_CONFIG);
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
    if (repository.git_dir)
        guard_routes(search, &repository);
    for (size_t i = 0; i < others.count; i++)
        if (!path_below(others.item[i], top))
            guard(search, "/", others.item[i], BY_CONFIG);
}

static void search_top(struct guard_search *search, const char *top)
{
    AUTO_FOUND struct found found = disk_find("/", top);
    if (!S_ISDIR(found.mode))
        return;
    for (size_t i = 0; i < search->profile->path_count; i++) {
        const struct path_rule *rule = &search->profile->paths[i];
        if (rule->use == PATH_GUARD && path_rule_is_relative(rule) && *rule->path != '!')
            guard_with_links(search, top, rule);
    }
    guard_repository(search, top);
}

static bool is_below_any(const struct strings *tops, const char *path)
{
    for (size_t i = 0; i < tops->count; i++)
        if (path_below(tops->item[i], path))
            return true;
    return false;
}

/* A shell or an editor that starts here looks in each directory up from it. */
static void add_way_down(const char *here, struct strings *tops)
{
    for (const char *end = here; *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *directory = xmemdup(here, (size_t)(end - here));
        if (!strings_has(tops, directory) && is_below_any(tops, directory))
            strings_add(tops, directory);
    }
}

void guards_list_patterns(const struct profile *profile, struct strings *out)
{
    for (size_t i = 0; i < profile->path_count; i++) {
        const struct path_rule *rule = &profile->paths[i];
        if (rule->use != PATH_GUARD || !path_rule_is_relative(rule))
            continue;
        AUTO_FREE char *rooted = path_join("/", rule->path);
        for (size_t end = strlen(rooted); end > 1 && rooted[end - 1] == '/'; end--)
            rooted[end - 1] = '\0';
        if (rooted[1] && path_is_clean(rooted))
            strings_add(out, rooted + 1);
    }
}

void guards_find(const struct user_dirs *user, const struct profile *profile, struct claims *claims,
                 struct strings *notices)
{
    struct guard_search search = {user, profile, claims, notices};
    CLEANUP(strings_free) struct strings tops = {0};
    claims_tops(claims, &tops);
    add_way_down(user->here, &tops);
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
