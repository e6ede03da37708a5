#include "root/mount/rezone.h"

#include "base/error.h"
#include "base/path.h"
#include "root/grant/grants.h"
#include "root/mount/mounts.h"
#include "root/mount/tree.h"
#include "root/mount/zones.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* A process keeps the mount that it is in, so that one is changed where it can be. Returns whether
 * the zone then needs no mount of its own. */
static int reuse_mount(struct keeper *keeper, const struct open_zone *old,
                       const struct open_zone *new)
{
    if (!zone_is_shown(old) || keeper->basic || old->flags & ZONE_GUARDED)
        return 0;
    const bool same = strcmp(old->path, new->path) == 0 && old->mount >= 0;
    const struct means means = {old->method == METHOD_VIEW &&
                                    zone_suits_watch(old, new->kind, keeper->watch),
                                true, keeper->watched};
    const bool fits = zone_takes_changes(new) && old->method != METHOD_GATE &&
                      method_choose(new->kind, new->flags, means) == old->method;
    if (same && fits && !zone_takes_changes(old))
        TRY(tree_set_writable(keeper, old, true));
    if (fits)
        return same || zone_takes_changes(old);
    /* A file that is open for writing keeps a mount writable. A new one then covers it. */
    const bool read_only = same && tree_set_writable(keeper, old, false) == 0;
    return read_only && new->kind == ZONE_READ && old->method != METHOD_GATE;
}

static int merge(struct keeper *keeper, struct open_zone *new)
{
    struct open_zone *old = zones_at(&keeper->zones, new->path);
    if (old && old->kind == ZONE_HIDE && new->kind == ZONE_HIDE && !(new->flags &ZONE_ALIKE))
        return 0;
    const unsigned watched = old ? old->flags & (ZONE_SENSITIVE | ZONE_WATCHED) : 0;
    int reused = old ? reuse_mount(keeper, old, new) : 0;
    TRY(reused);
    const enum method method = reused ? old->method : METHOD_GRANTS;
    const bool witnessed = reused && old->witnessed;
    int mount = reused && strcmp(old->path, new->path) == 0 ? TAKE_FD(old->mount) : -1;
    struct open_zone *zone = zones_add(&keeper->zones, new->kind, new->path, TAKE_FD(new->fd));
    zone->flags = new->flags | watched;
    zone->mount = mount;
    zone->method = method;
    zone->witnessed = witnessed;
    zone->fresh = !reused;
    return 0;
}

int rezone(struct keeper *keeper, const struct plan *plan, bool *ret_broken)
{
    /* Opened on the side, so that a bad path changes nothing. */
    CLEANUP(zones_close) struct zones side = {0};
    TRY(zones_open(keeper, plan, &side));
    const bool has_gate = keeper->basic || keeper->gates[GATE_PRIVATE] >= 0;
    for (struct open_zone **it = side.item; it < side.item + side.count; it++)
        if ((*it)->kind == ZONE_SCRATCH || ((*it)->kind == ZONE_PRIVATE && !has_gate))
            return fail(EINVAL, "%s cannot become %s during a run", (*it)->path,
                        zone_kind_name((*it)->kind));
    for (size_t i = 0; i < side.count; i++) {
        TRY(merge(keeper, side.item[i]));
        /* Hidden files in a zone that was opened up are still to be covered. */
        *ret_broken = true;
    }
    TRY(zones_hide_closed(keeper));
    if (!keeper->basic)
        TRY(mounts_renew(keeper));
    TRY(grants_note_trees(keeper));
    *ret_broken = false;
    return 0;
}

static bool take_replacement(const struct keeper *keeper, struct open_zone *zone)
{
    const struct open_zone *around = zones_around(&keeper->zones, zone->path);
    if (!zone_is_shown(around) || zone->internal || (zone->mount < 0 && !keeper->basic))
        return false;
    ACTING_AS(keeper->who.owner.uid);
    struct node now;
    AUTO_CLOSE int fd = path_open(around->fd, path_below(around->path, zone->path), O_PATH);
    if (fd < 0 || node_stat(fd, "", &now) < 0 || S_ISLNK(now.mode) ||
        (now.inode == zone->node.inode && now.device == zone->node.device))
        return false;
    close(zone->fd);
    zone->fd = TAKE_FD(fd);
    zone->node = now;
    return zone->fresh = true;
}

int rezone_replaced(struct keeper *keeper)
{
    int count = 0;
    for (size_t i = 0; i < keeper->zones.count; i++) {
        struct open_zone *zone = keeper->zones.item[i];
        if (!keeper->basic || zone->kind == ZONE_HIDE)
            count += take_replacement(keeper, zone);
    }
    if (count > 0 && !keeper->basic)
        TRY(mounts_renew(keeper));
    return count;
}

int rezone_attach(struct keeper *keeper)
{
    if (!keeper->basic)
        TRY(tree_update(keeper));
    for (size_t i = 0; i < keeper->zones.count; i++)
        keeper->zones.item[i]->fresh = false;
    return 0;
}

int rezone_wake(struct keeper *keeper, struct open_zone *zone)
{
    if (!zone->dormant)
        return 0;
    TRY(grants_note_tree(keeper, zone));
    TRY(tree_set_writable(keeper, zone, true));
    zone->dormant = false;
    return 0;
}
