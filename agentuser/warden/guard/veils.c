#include "warden/guard/veils.h"

#include "base/error.h"
#include "base/map.h"
#include "format/reply.h"
#include "guard/config.h"
#include "guard/veil.h"
#include "warden/guard/copies.h"
#include "warden/guard/held.h"
#include "warden/record/guarded.h"

#include <fcntl.h>

/* What the agent has changed in a copy that is not veiled must not be lost. */
static bool show(const char *path, const struct snapshot *veiled)
{
    struct held_file *file = held_find(path);
    if (!copies_can_cover(path))
        return false;
    if (file) {
        file->under = 0;
        if (file->veiled || held_waits(file))
            return file->veiled && held_show(file) == 0;
    }
    if (held_get(path, GUARD_CONFIG, &file) < 0)
        return false;
    file->veiled = true;
    snapshot_set(&file->base, veiled);
    if (held_put(file, veiled) == 0)
        return true;
    held_forget(file);
    return false;
}

static void tell_of(const struct warden *warden, const char *path, bool is_veiled)
{
    AUTO_FREE char *text =
        is_veiled ? xprintf("git goes without the credentials in %s (-p git-fetch or git-push uses "
                            "them for the agent, and --read FILE shows them)",
                            path)
                  : xprintf("the agent can read a credential in %s, as only a write zone with the "
                            "view can hide it (move it to a credential helper or to your global "
                            "git config)",
                            path);
    tell(warden->connection, "notice", text);
    if (warden->thawer >= 0)
        tell(warden->thawer, "notice", text);
}

void veils_look(struct warden *warden)
{
    static struct map met = {.value_size = sizeof(bool)};
    struct map before = TAKE(met, (struct map)MAP_OF(bool));
    bool told = false;
    for (size_t i = 0; i < warden->zones.count; i++) {
        const struct open_zone *zone = warden->zones.item[i];
        if (zone->kind != ZONE_READ || !(zone->flags & ZONE_GUARDED) ||
            !config_is_named(zone->path))
            continue;
        const uint64_t key = hash_text(zone->path) + (guarded_ground(zone->path) != NULL);
        AUTO_SNAPSHOT struct snapshot config = {0};
        map_put(&met, key);
        if (map_get(&before, key) || snapshot_read(AT_FDCWD, zone->path, &config) < 0 ||
            !veil(&config, &no_snapshot))
            continue;
        const bool is_veiled =
            guarded_as(zone->path, config.mode) == GUARD_CONFIG && show(zone->path, &config);
        if (!is_veiled || !TAKE(told, true))
            tell_of(warden, zone->path, is_veiled);
    }
    map_clear(&before);
}
