#include "warden/guard/original.h"

#include "base/error.h"
#include "base/path.h"
#include "warden/access/files.h"
#include "warden/guard/copies.h"
#include "warden/record/changes.h"
#include "warden/record/guarded.h"
#include "warden/record/log.h"
#include "warden/record/outcome.h"

#include <fcntl.h>
#include <unistd.h>

static int find(struct warden *warden, const char *path, struct resolved_name *ret)
{
    const int result = locate_path(warden, path, ret);
    if (result < 0 || !ret->zone || !guarded_ground(path))
        return fail(result < 0 ? result : ENOENT, "cannot reach %s: %m", path);
    ret->zone = guarded_ground(path);
    if (changes_settle_for(ret, CHANGE_NAME))
        (void)spot_look(ret);
    return 0;
}

static int note_before(const struct warden *warden, const struct resolved_name *spot, bool naming)
{
    TRY(log_check_room());
    TRY(tracker_before(spot, naming));
    if (warden->plan)
        TRY(tracker_save(spot, false, NULL));
    return log_flush();
}

/* Also after a failure, which has left the file as it was. */
static int note_after(const struct warden *warden, struct resolved_name *spot, int result)
{
    AS_HARMLESS;
    AUTO_BUF struct buf extra = {0};
    const uint64_t before = node_identity(&spot->node);
    (void)spot_look(spot);
    AUTO_CLOSE int fd =
        spot->node.mode ? reach_to_examine(spot->directory->fd, spot->name, &spot->node) : -1;
    struct node node = spot->node;
    if (fd >= 0 && result == 0 && node_identity(&node) != before) {
        outcome_of_making(warden, spot, fd);
    } else {
        if (fd >= 0 && result == 0)
            outcome_mark(warden, fd, &node);
        if (fd >= 0 && reach_extra(fd, &node, &extra) == 0)
            node_make_plain(fd, &node, &extra);
        tracker_after(spot->path, &node, false, false);
    }
    changes_wake();
    return result < 0 ? fail(result, "cannot change %s: %m", spot->path) : 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each part of a path */
static int make_parent(struct warden *warden, const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_SPOT struct resolved_name spot = {0};
    AUTO_CLOSE int fd = reach(AT_FDCWD, parent, O_PATH);
    if (fd != -ENOENT)
        return 0;
    TRY(make_parent(warden, parent));
    TRY(find(warden, parent, &spot));
    TRY(note_before(warden, &spot, true));
    return note_after(warden, &spot, or_errno(mkdirat(spot.directory->fd, spot.name, 0755)));
}

/* A mount stays on a file that we rename, and falls off the one that this replaces. So both the
 * user and the agent see one step. */
static int replace(const struct resolved_name *spot, const struct original_change *change)
{
    const int at = spot->directory->fd;
    AUTO_FREE char *draft = NULL;
    TRY(snapshot_draft(at, change->to, &draft));
    AUTO_FREE char *where = path_join(spot->directory->path, draft);
    int result = change->cover ? copy_show(change->cover, where, spot->path) : 0;
    if (result == 0)
        result = or_errno(renameat(at, draft, at, spot->name));
    if (result < 0)
        unlinkat(at, draft, 0);
    return result;
}

int original_put(struct warden *warden, const char *path, struct original_change change)
{
    AUTO_SPOT struct resolved_name spot = {0};
    if (change.to->mode)
        TRY(make_parent(warden, path));
    TRY(find(warden, path, &spot));
    const int at = spot.directory->fd;
    const struct node found = spot.node;
    if (S_ISDIR(found.mode))
        return fail(EISDIR, "cannot change %s: %m", path);
    if (change.arrived) {
        TRY(tracker_parent(spot.directory, &found));
        spot.node = (struct node){0};
    }
    TRY(note_before(warden, &spot, true));
    if (!change.anew && !change.arrived && snapshot_pour(at, spot.name, change.to) == 0)
        return note_after(warden, &spot, 0);
    tracker_keep_link(&spot);
    if (found.mode)
        names_keep_apart(at, spot.name, &found);
    const int result =
        change.to->mode ? replace(&spot, &change) : or_errno(unlinkat(at, spot.name, 0));
    if (change.arrived && result < 0)
        return fail(result, "cannot change %s: %m", path);
    if (change.arrived)
        tracker_made(&found); /* More news of it may come. */
    if (S_ISLNK(found.mode))
        locate_forget();
    return note_after(warden, &spot, result);
}

int original_remove_directory(struct warden *warden, const char *path)
{
    AUTO_SPOT struct resolved_name spot = {0};
    TRY(find(warden, path, &spot));
    TRY(note_before(warden, &spot, true));
    const int result = or_errno(unlinkat(spot.directory->fd, spot.name, AT_REMOVEDIR));
    locate_forget();
    return note_after(warden, &spot, result);
}
