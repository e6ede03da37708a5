#include "root/rezone.h"

#include "base/error.h"
#include "base/path.h"
#include "root/grants.h"
#include "root/mounts.h"
#include "root/places.h"
#include "root/tree.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static int apply(struct live *live)
{
    if (live->basic)
        return grants_make(live);
    TRY(mounts_renew(live));
    TRY(grants_make(live));
    return tree_update(live);
}

static bool takes_changes(enum zone_kind kind)
{
    return kind > ZONE_READ && kind != ZONE_SCRATCH;
}

/* A process keeps the mount that it is in, so that one is changed where it can be. Returns whether
 * the place then needs no mount of its own. */
static int reuse_mount(struct live *live, const struct place *old, const struct place *new)
{
    if (!place_is_shown(old) || live->basic)
        return 0;
    const bool same = strcmp(old->path, new->path) == 0 && old->mount >= 0;
    const bool fits = takes_changes(new->kind) && !old->gated && new->kind != ZONE_PRIVATE &&
                      (!old->view || (new->kind == ZONE_WRITE && live->warden));
    if (same && fits && !takes_changes(old->kind))
        TRY(tree_set_writable(live, old, true));
    if (fits)
        return same || takes_changes(old->kind);
    /* A file that is open for writing keeps a mount writable. A new one then covers it. */
    const bool read_only = same && tree_set_writable(live, old, false) == 0;
    return read_only && new->kind == ZONE_READ && !old->gated;
}

static int merge(struct live *live, struct place *new)
{
    struct place *old = place_at(live, new->path);
    if (old && old->kind == ZONE_HIDE && new->kind == ZONE_HIDE)
        return 0;
    const unsigned watched = old ? old->flags & (ZONE_SENSITIVE | ZONE_WATCHED) : 0;
    int reused = old ? reuse_mount(live, old, new) : 0;
    TRY(reused);
    const bool view = reused && old->view;
    int mount = reused && strcmp(old->path, new->path) == 0 ? TAKE_FD(old->mount) : -1;
    struct place *place = place_add(live, new->kind, new->path, TAKE_FD(new->fd));
    place->flags = new->flags | watched;
    place->mount = mount;
    place->view = view;
    place->fresh = !reused;
    return 0;
}

int rezone(struct live *live, const struct plan *plan, bool *ret_broken)
{
    /* Opened on the side, so that a bad path changes nothing. */
    struct live side = {.owner = live->owner, .config = live->config, .plan = live->plan};
    int result = places_open(&side, plan);
    for (size_t i = 0; result == 0 && i < side.place_count; i++) {
        if (side.places[i]->kind == ZONE_PRIVATE && live->gates[GATE_PRIVATE] < 0 && !live->basic)
            result = fail(EINVAL, "%s cannot become private during a run", side.places[i]->path);
    }
    size_t merged = 0;
    while (result == 0 && merged < side.place_count &&
           (result = merge(live, side.places[merged])) == 0)
        merged++;
    places_close(&side);
    if (merged == 0)
        return result;
    /* Hidden files in a zone that was opened up are still to be covered, so stopping is no option.
     */
    if (result == 0)
        result = places_hide_closed(live);
    if (result == 0)
        result = apply(live);
    *ret_broken = result < 0;
    return result;
}

static bool take_replacement(const struct live *live, struct place *place)
{
    const struct place *around = place_around(live, place->path);
    if (!place_is_shown(around) || place->internal || (place->mount < 0 && !live->basic))
        return false;
    ACTING_AS(live->owner.uid);
    struct node now;
    AUTO_CLOSE int fd = path_open(around->fd, path_below(around->path, place->path), O_PATH);
    if (fd < 0 || node_stat(fd, "", &now) < 0 || S_ISLNK(now.mode) ||
        (now.inode == place->node.inode && now.device == place->node.device))
        return false;
    close(place->fd);
    place->fd = TAKE_FD(fd);
    place->node = now;
    return place->fresh = true;
}

static int deny_replaced(struct live *live)
{
    ACTING_AS(live->owner.uid);
    for (size_t i = 0; i < live->place_count; i++) {
        struct place *place = live->places[i];
        if (place->kind == ZONE_HIDE && take_replacement(live, place))
            TRY(grants_update(live, place, &(struct file){place->fd, place->path, place->node},
                              false));
    }
    return 0;
}

int rezone_replaced(struct live *live)
{
    if (live->basic)
        return deny_replaced(live);
    bool any = false, needs_grants = false;
    for (size_t i = 0; i < live->place_count; i++) {
        if (take_replacement(live, live->places[i])) {
            any = true;
            needs_grants |= takes_changes(live->places[i]->kind) && !live->places[i]->view;
        }
    }
    if (!any)
        return 0;
    if (needs_grants)
        return apply(live);
    TRY(mounts_renew(live));
    return tree_update(live);
}
