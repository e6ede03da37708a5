#include "survey/home.h"

#include "base/path.h"
#include "policy/zones.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_LINKS = 256 };

static bool is_a_zone(const struct plan *plan, const char *home)
{
    const struct zone *zone = plan_zone_at(plan, home);
    return zone && zone_shows(zone);
}

void home_place(const struct user_dirs *user, const struct profile *profile, struct launch *launch)
{
    struct plan *plan = &launch->plan;
    struct stat status;
    for (size_t i = 0; i < profile->caches.count; i++)
        strings_add(&plan->caches, profile->caches.item[i]);
    for (size_t i = 0; plan->home && i < profile->states.count; i++)
        strings_add(&plan->caches, profile->states.item[i]);
    if (stat(user->home, &status) < 0 || !S_ISDIR(status.st_mode))
        return;
    zones_place_home(plan, user->home);
    if (!is_a_zone(plan, user->home))
        return;
    AUTO_FREE char *notice =
        xprintf("your whole home is a zone, so the agent's ~ is another directory (it finds yours "
                "at %s)",
                user->home);
    strings_add(&launch->notices, notice);
}

static bool is_seeded(const struct launch *launch, const char *name)
{
    for (size_t i = 0; i < launch->seed_count; i++)
        if (strcspn(launch->seeds[i].name, "/") == strlen(name) &&
            strncmp(launch->seeds[i].name, name, strlen(name)) == 0)
            return true;
    return false;
}

void home_link(const struct user_dirs *user, struct launch *launch)
{
    const struct plan *plan = &launch->plan;
    DIR *home = !plan->home && is_a_zone(plan, user->home) ? opendir(user->home) : NULL;
    if (!home)
        return;
    size_t count = 0;
    for (const struct dirent *entry; count < MOST_LINKS && (entry = readdir(home));) {
        AUTO_FREE char *path = path_join(user->home, entry->d_name);
        if (*entry->d_name == '.' || !is_a_zone(plan, path) || is_seeded(launch, entry->d_name))
            continue;
        *PUSH(launch->seeds, launch->seed_count) = (struct seed){
            .name = xstrdup(entry->d_name), .content = TAKE_PTR(path), .is_link = true};
        count++;
    }
    closedir(home);
}
