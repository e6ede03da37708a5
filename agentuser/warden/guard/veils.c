#include "warden/guard/veils.h"

#include "base/error.h"
#include "format/reply.h"
#include "guard/config.h"
#include "guard/veil.h"
#include "warden/guard/copies.h"
#include "warden/guard/held.h"
#include "warden/record/guarded.h"

#include <fcntl.h>

static bool show(const char *path, const struct snapshot *veiled)
{
    struct held_file *file;
    if (!copies_can_cover(path) || held_get(path, GUARD_CONFIG, &file) < 0)
        return false;
    file->veiled = true;
    snapshot_set(&file->base, veiled);
    if (held_put(file, veiled) == 0)
        return true;
    held_forget(file);
    return false;
}

void veils_start(struct warden *warden)
{
    bool told = false;
    for (size_t i = 0; i < warden->zones.count; i++) {
        const struct open_zone *zone = warden->zones.item[i];
        AUTO_SNAPSHOT struct snapshot config = {0};
        if (zone->kind != ZONE_READ || !(zone->flags & ZONE_GUARDED) ||
            !config_is_named(zone->path) || snapshot_read(AT_FDCWD, zone->path, &config) < 0 ||
            !veil(&config, &no_snapshot))
            continue;
        if (guarded_as(zone->path, config.mode) != GUARD_CONFIG || !show(zone->path, &config))
            notify(warden->connection,
                   "the agent can read a credential in %s, as only a write zone with the view can "
                   "hide it (move it to a credential helper or to your global git config)",
                   zone->path);
        else if (!TAKE(told, true))
            notify(warden->connection,
                   "git goes without the credentials in %s (-p git-fetch or git-push uses them for "
                   "the agent, and --read FILE shows them)",
                   zone->path);
    }
}
