#include "survey/secrets.h"

#include "base/path.h"
#include "survey/git.h"

#include <errno.h>
#include <sys/stat.h>

static bool is_tracked(const struct user_dirs *user, const char *path)
{
    AUTO_FREE char *directory = path_parent(path);
    AUTO_GIT_DIRS struct git_dirs repository = {0};
    return git_find(user, directory, &repository) && git_tracks(user, &repository, path);
}

static void look_for(const struct user_dirs *user, const char *directory,
                     const struct path_rule *rule, struct claims *claims)
{
    AUTO_FOUND struct found found = user_dirs_resolve(user, directory, rule->path);
    bool local = rule->use == PATH_UNTRACKED_SECRET;
    /* People link a history to /dev/null, and call a Python environment .env. */
    if (found.error == -ENOENT || found.error == -ENOTDIR || S_ISCHR(found.mode) ||
        path_below(found.path, directory))
        return;
    if (local && !found.error && (!S_ISREG(found.mode) || is_tracked(user, found.path)))
        return;
    claims_add(claims, local ? ROLE_LOCAL : ROLE_SECRET, ZONE_HIDE, found.path, found.error,
               rule->origin);
}

void secrets_find(const struct user_dirs *user, const struct profile *profile,
                  struct claims *claims)
{
    CLEANUP(strings_free) struct strings tops = {0};
    claims_tops(claims, &tops);
    for (size_t i = 0; i < profile->path_count; i++) {
        const struct path_rule *rule = &profile->paths[i];
        if (rule->use != PATH_SECRET && rule->use != PATH_UNTRACKED_SECRET)
            continue;
        if (!path_rule_is_relative(rule))
            look_for(user, rule->base ? rule->base : "/", rule, claims);
        for (size_t j = 0; path_rule_is_relative(rule) && j < tops.count; j++)
            look_for(user, tops.item[j], rule, claims);
    }
}
