#include "survey/home.h"

#include "policy/zones.h"

#include <sys/stat.h>

void home_place(const struct user_dirs *user, const struct profile *profile, struct launch *launch)
{
    struct plan *plan = &launch->plan;
    struct stat status;
    for (size_t i = 0; i < profile->caches.count; i++)
        strings_add(&plan->caches, profile->caches.item[i]);
    if (stat(user->home, &status) < 0 || !S_ISDIR(status.st_mode))
        return;
    zones_place_home(plan, user->home);
    const struct zone *zone = plan_zone_at(plan, user->home);
    if (!zone || !zone_shows(zone))
        return;
    AUTO_FREE char *notice =
        xprintf("your whole home is a zone, so the agent's ~ is another directory (it finds yours "
                "at %s)",
                user->home);
    strings_add(&launch->notices, notice);
}
