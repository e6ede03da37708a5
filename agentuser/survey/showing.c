#include "survey/showing.h"

#include "base/path.h"
#include "policy/environment.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

bool showing_is_agents(const struct showing *it, const char *path)
{
    for (size_t i = 0; i < it->claims->count; i++) {
        const struct claim *claim = &it->claims->item[i];
        if (zone_lets_create(&(struct zone){.kind = claim->kind}) && path_below(claim->path, path))
            return true;
    }
    return it->claims->work_tree && path_below(it->claims->work_tree, path);
}

bool showing_is_closed(const struct showing *it, const char *path)
{
    for (size_t i = 0; i < it->claims->count; i++) {
        const struct claim *claim = &it->claims->item[i];
        if (claim->role == ROLE_BASE && path_below(claim->path, path))
            return true;
    }
    return false;
}

bool showing_is_shared(const struct showing *it, const char *path)
{
    static const char *const shared[] = {".local", ".local/share", ".local/state", ".config",
                                         ".cache"};
    const char *rest = path_below(it->user->home, path);
    for (size_t i = 0; rest && i < COUNT(shared); i++)
        if (strcmp(rest, shared[i]) == 0)
            return true;
    for (size_t i = 0; i < it->claims->count; i++)
        if (it->claims->item[i].role == ROLE_BASE && path_below(path, it->claims->item[i].path))
            return true;
    return path_below(path, it->user->home) || path_below(path, it->user->config);
}

/* The top of the home, its dot directories and the run-time directory hold no project. */
static bool may_be_project(const struct showing *it, const char *directory)
{
    const char *rest = path_below(it->user->home, directory);
    if (rest)
        return *rest && *rest != '.';
    return !path_below("/run/user", directory) && disk_allows(directory, W_OK);
}

bool showing_trusts(const struct showing *it, const struct found *found)
{
    for (size_t i = 0; i < found->links.count; i++) {
        AUTO_FREE char *parent = path_parent(found->links.item[i]);
        if (showing_is_agents(it, found->links.item[i]))
            return false;
        if (!path_below(parent, found->path) && !path_below(found->links.item[i], it->user->home) &&
            may_be_project(it, parent))
            return false;
    }
    return !found->error;
}

/* NOLINTNEXTLINE(misc-no-recursion): only along the path of a store */
void showing_add(struct showing *it, const char *path, const char *rule)
{
    if (showing_is_shared(it, path) || strings_has(&it->stores, path))
        return;
    if (!paths_lie_below(path, &it->stores)) {
        claims_add(it->claims, ROLE_TOOL, ZONE_READ, path, 0, rule);
        return;
    }
    CLEANUP(strings_free) struct strings names = {0};
    (void)disk_list(path, DT_UNKNOWN, &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FOUND struct found found = disk_find(path, names.item[i]);
        if (found.links.count)
            showing_link(it, found.links.item[0]);
        else if (!found.error)
            showing_add(it, found.path, rule);
    }
}

void showing_link(struct showing *it, const char *link)
{
    if (path_below(it->user->home, link) && !showing_is_shared(it, link) &&
        !strings_has(&it->stores, link) && !strings_has(it->links, link))
        strings_add(it->links, link);
}

void showing_set(struct showing *it, const char *name, const char *value)
{
    AUTO_FREE char *entry = xprintf("%s=%s", name, value);
    environment_put(it->variables, entry);
}
