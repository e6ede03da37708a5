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
    AUTO_FREE char *notice = xprintf("the agent can read a credential in %s (move it to a "
                                     "credential helper or to your global git config)",
                                     path);
    if (exposed && !strings_has(&launch->notices, notice))
        strings_add(&launch->notices, notice);
}

void gitexposed_tell(const struct gitshow *show, const struct strings *included,
                     struct launch *launch)
{
    const struct git_dirs *repository = show->repository;
    if (!repository->git_dir)
        return;
    CLEANUP(strings_free) struct strings dirs = {0};
    CLEANUP(strings_free) struct strings unused = {0};
    AUTO_FREE char *config = path_join(repository->common_dir, "config");
    if (!is_for_warden(&launch->plan, config))
        git_list_parts(show->user, repository, &dirs, &unused);
    look_at(show, repository->common_dir, "config", launch);
    look_at(show, repository->git_dir, "config.worktree", launch);
    for (size_t i = 0; i < dirs.count; i++)
        look_at(show, dirs.item[i], "config", launch);
    for (size_t i = 0; i < included->count; i++)
        look_at(show, "/", included->item[i] + 1, launch);
}
