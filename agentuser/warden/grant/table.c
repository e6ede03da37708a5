#include "warden/grant/table.h"

#include "base/error.h"
#include "format/reply.h"
#include "warden/access/files.h"
#include "warden/access/lasting.h"
#include "warden/access/monitor.h"

#include <fcntl.h>
#include <string.h>

static bool holds(int fd, const struct open_zone *zone)
{
    struct node node;
    return fd >= 0 && node_stat(fd, "", &node) == 0 && node.inode == zone->node.inode &&
           node.device == zone->node.device;
}

/* The user may have moved a zone that we have open. */
static int open_zone(struct warden *warden, struct open_zone *zone)
{
    struct open_zone *old = zones_at(&warden->zones, zone->path);
    if (zone->internal || zone->kind == ZONE_SCRATCH ||
        (zone->kind == ZONE_HIDE && !warden->exposed))
        return 0;
    if (old && strcmp(old->path, zone->path) == 0 && holds(old->fd, zone))
        zone->fd = or_errno(fcntl(old->fd, F_DUPFD_CLOEXEC, 0));
    else
        zone->fd = reach(AT_FDCWD, zone->path, O_PATH);
    if (holds(zone->fd, zone))
        return 0;
    const int error = zone->fd < 0 ? zone->fd : -ESTALE;
    close_at(&zone->fd);
    /* Root finds a replaced name at its next look. What the user cannot reach, no entry is for. */
    const bool is_gone =
        error == -ESTALE || error == -ENOENT || error == -ENOTDIR || error == -EACCES;
    if (is_gone && zone->kind <= ZONE_READ)
        return 0;
    return fail(error, "cannot open the %s zone %s: %m", zone_kind_name(zone->kind), zone->path);
}

/* Says so if root could not give a new mount the method that suits it. */
static void say_fallback(const struct warden *warden, const struct open_zone *zone)
{
    static bool told_of_view, told_of_blanks;
    if (warden->basic && zone->flags & ZONE_BLANK && S_ISREG(zone->node.mode) &&
        !TAKE(told_of_blanks, true))
        notify(warden->connection,
               "at the basic level a secret such as %s does not read as empty: opening it fails",
               zone->path);
    const struct means all = {plan_wants_view(warden->plan), true, warden->watched};
    const enum method wanted = method_choose(zone->kind, zone->flags, all);
    if (warden->basic || zone->internal || zone->method == wanted)
        return;
    if (wanted == METHOD_GATE)
        notify(warden->connection,
               "fanotify is not to be had, so in %s a file that you add during "
               "the run is only as private as its mode",
               zone->path);
    if (wanted == METHOD_VIEW && !TAKE(told_of_view, true))
        notify(warden->connection, "%s gets ACL grants, which start slower: %s", zone->path,
               warden->who.first_uid ? "its file system allows no idmapped mount here"
                                     : "the view has no gids for your groups");
}

int table_load(struct warden *warden)
{
    AUTO_BUF struct buf text = {0};
    CLEANUP(zones_close) struct zones zones = {0};
    TRY(ASK("zones", .answer = &text));
    if (zones_read(&text, &zones) < 0)
        return fail(EBADMSG, "the keeper's table of zones is malformed");
    for (size_t i = 0; i < zones.count; i++) {
        TRY(open_zone(warden, zones.item[i]));
        if (warden->plan && (zones.item[i]->fresh || !warden->zones.count))
            say_fallback(warden, zones.item[i]);
    }
    zones = TAKE(warden->zones, zones);
    return lasting_hold_points(warden);
}

int64_t table_number(const struct warden *warden, const struct open_zone *zone)
{
    size_t number = 0;
    while (number < warden->zones.count && warden->zones.item[number] != zone)
        number++;
    return (int64_t)number;
}
