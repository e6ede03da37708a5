#include "warden/record/move.h"

#include "base/error.h"
#include "base/path.h"
#include "base/walk.h"
#include "warden/access/files.h"
#include "warden/record/log.h"
#include "warden/record/tracker.h"

#include <fcntl.h>

/* Runs `job` for each name below `from`, as a spot there and as one below `to`. */
struct move {
    struct warden *warden;
    const struct resolved_name *from, *to;
    int (*job)(const struct move *move, struct resolved_name *spot, const struct node *moving);
    bool (*is_open)(uint64_t identity);
    bool (*check)(const struct resolved_name *spot);
};

static int visit_moved(const struct walk_entry *entry, void *data)
{
    const struct move *move = data;
    AUTO_FREE char *path = xstrdup(entry->path), *parent = path_parent(path);
    struct directory here = {.users = 1, .fd = entry->dirfd, .inside = -1, .path = parent};
    struct resolved_name from = {move->from->zone, &here, path, .name = entry->name};
    int result = spot_look(&from);
    if (result < 0)
        return fail(result, "cannot examine %s: %m", path);
    TRY(move->job(move, &from, &from.node));
    AUTO_FREE char *other = path_join(move->to->path, path_below(move->from->path, path));
    AUTO_SPOT struct resolved_name there = {0};
    if (S_ISDIR(move->to->node.mode))
        locate_path(move->warden, other, &there);
    struct resolved_name absent = {move->to->zone, &here, other, .name = entry->name};
    TRY(move->job(move, there.zone ? &there : &absent, NULL));
    return S_ISDIR(from.node.mode) ? WALK_ENTER : 0;
}

static int walk_moved(struct move move)
{
    if (!S_ISDIR(move.from->node.mode))
        return 0;
    AUTO_CLOSE int top = reach(move.from->directory->fd, move.from->name, O_PATH);
    if (top < 0)
        return fail(top, "cannot open %s: %m", move.from->path);
    return walk_tree(top, move.from->path,
                     &(struct walk){.visit = visit_moved, .open = reach, .data = &move});
}

static int note_before(const struct move *move, struct resolved_name *spot,
                       const struct node *moving)
{
    (void)moving;
    if (spot->node.mode && move->check(spot))
        spot_look(spot);
    TRY(log_check_room());
    return tracker_before(spot, false);
}

int move_note_before(struct warden *warden, const struct resolved_name *from,
                     const struct resolved_name *to,
                     bool (*check)(const struct resolved_name *spot))
{
    return walk_moved((struct move){warden, from, to, note_before, .check = check});
}

static int note_after(const struct move *move, struct resolved_name *spot,
                      const struct node *moving)
{
    AUTO_BUF struct buf extra = {0};
    struct node *node = &spot->node;
    AUTO_CLOSE int fd = node->mode ? reach_to_examine(spot->directory->fd, spot->name, node) : -1;
    if (fd >= 0) {
        tracker_retag(fd, node, moving ? tracker_tagging(spot->path, moving) : TAG_LEAVE);
        reach_extra(fd, node, &extra);
        node_make_plain(fd, node, &extra);
    }
    tracker_after(spot->path, node, false, node->mode && move->is_open(node_identity(node)));
    return 0;
}

int move_note_after(struct warden *warden, const struct resolved_name *from,
                    const struct resolved_name *to, bool (*is_open)(uint64_t identity))
{
    return walk_moved((struct move){warden, from, to, note_after, .is_open = is_open});
}
