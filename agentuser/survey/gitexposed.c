#include "survey/gitexposed.h"

#include "base/path.h"
#include "guard/config.h"
#include "guard/veil.h"
#include "survey/gitconfig.h"
#include "survey/gitsecret.h"

#include <sys/stat.h>

static bool is_for_warden(const struct plan *plan, const char *path)
{
    const struct zone *zone = plan_zone_at(plan, path);
    return zone && zone->kind == ZONE_READ && zone->flags & ZONE_GUARDED && config_is_named(path);
}

static void look_at(const struct gitshow *show, const char *directory, const char *name,
                    struct launch *launch)
{
    AUTO_FREE char *path = path_join(directory, name);
    AUTO_SNAPSHOT struct snapshot file = {.mode = S_IFREG};
    if (!zone_lets_read(plan_zone_at(&launch->plan, path)) ||
        disk_read("/", path, SNAPSHOT_LIMIT, &file.bytes) < 0 || !file.bytes.size)
        return;
    bool exposed = veil(&file, &no_snapshot) && !is_for_warden(&launch->plan, path);
    CLEANUP(strings_free) struct strings keys = {0};
    CLEANUP(strings_free) struct strings values = {0};
    gitconfig_split(file.bytes.data, &keys, &values);
    for (size_t i = 0; i < keys.count && !exposed; i++)
        exposed = gitsecret_is_in(&show->secrecy, keys.item[i], values.item[i]);
    if (exposed && !strings_has(&launch->credential_files, path))
        strings_add(&launch->credential_files, path);
}

static void look_at_repository(const struct gitshow *show, const struct git_dirs *repository,
                               struct launch *launch)
{
    const char *git_dir = repository->git_dir, *common_dir = repository->common_dir;
    CLEANUP(strings_free) struct strings dirs = {0};
    CLEANUP(strings_free) struct strings unused = {0};
    CLEANUP(strings_free) struct strings included = {0};
    AUTO_FREE char *config = path_join(common_dir, "config");
    if (!is_for_warden(&launch->plan, config))
        git_list_parts(show->user, repository, &dirs, &unused);
    look_at(show, common_dir, "config", launch);
    look_at(show, git_dir, "config.worktree", launch);
    for (size_t i = 0; i < dirs.count; i++)
        look_at(show, dirs.item[i], "config", launch);
    gitconfig_list_included(show->user, common_dir, "config", git_dir, &included);
    gitconfig_list_included(show->user, git_dir, "config.worktree", git_dir, &included);
    for (size_t i = 0; i < included.count; i++)
        look_at(show, "/", included.item[i] + 1, launch);
}

void gitexposed_find(const struct gitshow *show, struct launch *launch)
{
    CLEANUP(strings_free) struct strings tops = {0};
    CLEANUP(strings_free) struct strings seen = {0};
    if (show->repository->git_dir) {
        look_at_repository(show, show->repository, launch);
        strings_add(&seen, show->repository->git_dir);
    }
    claims_tops(show->claims, &tops);
    for (size_t i = 0; i < tops.count; i++) {
        AUTO_GIT_DIRS struct git_dirs other = {0};
        if (!git_find(show->user, tops.item[i], &other) || !other.git_dir ||
            strings_has(&seen, other.git_dir))
            continue;
        look_at_repository(show, &other, launch);
        strings_add(&seen, other.git_dir);
    }
}

void gitexposed_tell(const struct launch *launch, const char *top, struct strings *notices)
{
    for (size_t i = 0; i < launch->credential_files.count; i++) {
        const char *path = launch->credential_files.item[i];
        AUTO_FREE char *notice = xprintf("the agent can read a credential in %s (move it to a "
                                         "credential helper or to your global git config)",
                                         path);
        if (path_below(top, path) && !strings_has(notices, notice))
            strings_add(notices, notice);
    }
}
