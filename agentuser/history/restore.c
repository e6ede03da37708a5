#include "history/restore.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "history/choose.h"

#include <fcntl.h>
#include <linux/btrfs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

const struct version *restore_note(struct restorer *restorer, enum entry_kind kind,
                                   const struct change *change, const struct node *node,
                                   int64_t blob)
{
    const unsigned merged = !change_is_merged(change) ? 0
                            : change->track->base     ? ENTRY_MERGED
                                                      : ENTRY_MERGED | ENTRY_ASIDE;
    const struct entry entry = {.kind = kind,
                                .flags = ENTRY_UNDO | merged,
                                .path = change->track->path,
                                .node = *node,
                                .blob = blob};
    return writer_add(&restorer->writer, entry);
}

void restore_note_moved(struct restorer *restorer, const struct change *from,
                        const struct change *to, bool by_revert)
{
    const char *target = to->track->path;
    const struct entry entry = {
        .kind = ENTRY_FOUND,
        .flags = ENTRY_UNDO | ENTRY_NAMELESS | ENTRY_MOVED | (by_revert ? ENTRY_MERGED : 0),
        .path = from->track->path,
        .node = {.mode = S_IFLNK, .extra = target, .extra_size = strlen(target)}};
    writer_add(&restorer->writer, entry);
}

void restore_report(struct change *change, int result)
{
    if (result >= 0)
        return;
    change->error = (short)-result;
    change->problem = result == -EEXIST      ? PROBLEM_CHANGED
                      : result == -ENOTEMPTY ? PROBLEM_NOT_EMPTY
                      : result == -ENODATA   ? PROBLEM_UNSAVED
                                             : PROBLEM_FAILED;
}

bool restore_recheck(struct restorer *restorer, struct change *change, struct node *ret)
{
    restore_report(change, review_look(restorer->review, change, ret));
    const struct node *seen = change->accepted ? &change->accepted->node : NULL;
    if (!change->problem && (seen ? !same_inode(seen, ret) || !same_state(seen, ret)
                                  : change->changed_since && !restorer->review->options.force))
        change->problem = PROBLEM_CHANGED;
    return !change->problem;
}

static int seek(struct restorer *restorer, const struct change *change, struct dir_entry *ret)
{
    return cursor_seek(&restorer->review->cursor, change->track->path, ret);
}

static int look(struct restorer *restorer, const struct change *change, struct node *ret)
{
    const struct version *left = track_left(change->track);
    return cursor_look(&restorer->review->cursor, change->track->path, true,
                       left ? &left->node : NULL, ret);
}

/* Notes what the path holds now: `version`, or something unforeseen if that is no_file. */
static void settle(struct restorer *restorer, struct change *change, const struct node *node,
                   const struct version *version)
{
    change->present = restore_note(restorer, ENTRY_AFTER, change, node, version->offset);
}

static int settle_as_found(struct restorer *restorer, struct change *change,
                           const struct version *version)
{
    struct node node;
    TRY(look(restorer, change, &node));
    settle(restorer, change, &node, version);
    return 0;
}

static void intend_saving(struct restorer *restorer, struct step *step, const struct node *node)
{
    step->blob = restorer->next_blob++;
    restore_note(restorer, ENTRY_SAVED, step->change, node, step->blob);
}

int restore_secure(struct restorer *restorer, const struct step *step)
{
    const struct change *change = step->change;
    const struct saved_versions *versions = &restorer->review->versions;
    const bool forced = change->changed_since || change_is_doubtful(restorer->review, change);
    struct dir_entry place;
    if (!step->blob || !S_ISREG(step->before->node.mode) || (!forced && !change->from) ||
        seek(restorer, change, &place) < 0)
        return 0;
    if (!change_is_in_place(change) && !saved_versions_is_far(versions, place))
        return forced; /* A move loses nothing, but only the journal says where it went. */
    TRY(saved_versions_copy(versions, step->before, place, step->blob));
    return 1;
}

bool intend_clear(struct restorer *restorer, struct step *step)
{
    struct change *change = step->change;
    struct node node;
    if (!change_is_due(change) ||
        (!change->hidden && (!change->present->node.mode || change_is_in_place(change))))
        return false;
    if (!restore_recheck(restorer, change, &node) || !node.mode || change_is_in_place(change))
        return false;
    const struct history *history = restorer->review->history;
    step->busy = history->live && history->run && track_unsettled(change->track) == history->run &&
                 S_ISREG(node.mode) && node.links == 1 && !change->from;
    step->before = restore_note(restorer, ENTRY_BEFORE, change, &node, 0);
    if (S_ISREG(node.mode) || (!S_ISDIR(node.mode) && node.links > 1))
        intend_saving(restorer, step, &node);
    return true;
}

int act_clear(struct restorer *restorer, const struct step *step)
{
    const struct version *before = step->before;
    struct dir_entry place;
    int result = step->error ? step->error : seek(restorer, step->change, &place);
    if (result == 0 && step->busy)
        result = saved_versions_copy(&restorer->review->versions, before, place, step->blob);
    if (result == 0 && step->blob && !step->busy)
        result = saved_versions_take(&restorer->review->versions, before, place, step->blob);
    else if (result == 0)
        result = or_errno(
            unlinkat(place.dirfd, place.name, S_ISDIR(before->node.mode) ? AT_REMOVEDIR : 0));
    /* A redo can link to the name that stays, whose link count is thus as it was. */
    if (result == 0 && before->inode && before->inode->stayer)
        saved_versions_drop_links(&restorer->review->versions, before->inode);
    if (result == 0 && step->change->kind == CHANGE_RENAMED && change_is_merged(step->change))
        restore_note_moved(restorer, step->change, step->change->from, true);
    const struct version *after = result < 0 ? before : &no_file;
    settle(restorer, step->change, &after->node, after);
    return result;
}

int restore_dress(struct restorer *restorer, struct change *change, const struct version *want)
{
    struct dir_entry place;
    struct node node;
    struct node wanted = want->node;
    if (want->bytes)
        wanted.atime = wanted.mtime = time_now();
    TRY(seek(restorer, change, &place));
    int result = dir_entry_dress(place, &wanted, &node, &restorer->extra);
    if ((node.mode & S_IFMT) == (want->node.mode & S_IFMT))
        settle(restorer, change, &node, want);
    if (result == 0 && want->inode) {
        want->inode->stayer = change;
        saved_versions_drop_links(&restorer->review->versions, want->inode);
    }
    return result;
}

static bool needs_bytes(struct restorer *restorer, const struct change *change,
                        const struct version *present, const struct version *want)
{
    struct dir_entry place;
    if (!S_ISREG(want->node.mode) || present->content == want->content)
        return false;
    if (present->node.size != want->node.size || seek(restorer, change, &place) < 0)
        return true;
    if (same_stamp(&present->node, &want->node))
        return saved_versions_differs(&restorer->review->versions, want, place);
    return want->node.links < 2 ||
           !saved_versions_matches(&restorer->review->versions, want, place);
}

static void note_rewrite(struct restorer *restorer, struct step *step, const struct node *node,
                         const struct version *want)
{
    struct blob blob;
    step->goal = want;
    step->before = restore_note(restorer, ENTRY_BEFORE, step->change, node, 0);
    step->blob = 0;
    if (needs_bytes(restorer, step->change, step->before, want))
        intend_saving(restorer, step, node);
    else if (S_ISREG(node->mode) && step->before->content != want->content &&
             saved_versions_find(&restorer->review->versions, want, &blob))
        /* The bytes turned out to be the same, so one blob serves the way back too. */
        restore_note(restorer, ENTRY_SAVED, step->change, node, blob.number);
}

bool intend_rewrite(struct restorer *restorer, struct step *step)
{
    struct change *change = step->change;
    struct node node;
    if (!change_is_due(change) || S_ISDIR(change->want->node.mode) || !change_is_in_place(change) ||
        !restore_recheck(restorer, change, &node))
        return false;
    if (!change_is_in_place(change)) {
        change->problem = PROBLEM_CHANGED;
        return false;
    }
    note_rewrite(restorer, step, &node, change->want);
    return true;
}

static int overwrite(struct restorer *restorer, const struct step *step)
{
    const struct saved_versions *versions = &restorer->review->versions;
    struct dir_entry place;
    struct blob blob;
    const bool saved = saved_versions_find(versions, step->goal, &blob);
    AUTO_CLOSE int from = saved ? dir_entry_open(BLOB_ENTRY(versions, &blob), O_RDONLY)
                                : saved_versions_open_kept(versions, step->goal);
    TRY(from);
    TRY(seek(restorer, step->change, &place));
    TRY(saved_versions_copy(versions, step->before, place, step->blob));
    AUTO_CLOSE int to = dir_entry_open(place, O_WRONLY);
    TRY(to);
    struct node node;
    TRY(node_stat(to, "", &node));
    if (!same_inode(&node, &step->before->node) || (saved && same_inode(&node, &blob.node)))
        return -ESTALE;
    /* Saving may have taken long: this entry restarts the time allowed for the copy. */
    writer_add(&restorer->writer, (struct entry){.kind = ENTRY_SAVED,
                                                 .flags = ENTRY_UNDO | ENTRY_OPEN,
                                                 .path = step->change->track->path,
                                                 .node = step->before->node,
                                                 .blob = step->blob});
    TRY(writer_flush(&restorer->writer));
    TRY(or_errno(ftruncate(to, 0)));
    return copy_content(from, to);
}

int act_rewrite(struct restorer *restorer, const struct step *step)
{
    int result = step->blob && !step->error ? overwrite(restorer, step) : step->error;
    if (result == 0)
        return restore_dress(restorer, step->change, step->goal);
    if (result != -ESTALE)
        settle_as_found(restorer, step->change, &no_file);
    return result;
}

bool intend_unshare(struct restorer *restorer, struct step *step)
{
    struct change *change = step->change;
    const struct inode *inode = change_is_due(change) ? change->present->inode : NULL;
    const struct version *goal = inode ? inode->relinked : NULL;
    struct node node;
    struct blob blob;
    if (!goal || inode->stayer || change->from || change_is_in_place(change) ||
        !S_ISREG(goal->node.mode) || !restore_recheck(restorer, change, &node) ||
        change->changed_since || node.links < 2 || !same_inode(&node, &goal->node) ||
        versions_are_alike(change->present, goal) ||
        !(same_content(change->present, goal) ||
          saved_versions_find(&restorer->review->versions, goal, &blob)))
        return false;
    note_rewrite(restorer, step, &node, goal);
    return true;
}

int act_unshare(struct restorer *restorer, const struct step *step)
{
    struct version goal = *step->goal;
    struct step renewed = *step;
    renewed.goal = &goal;
    if (step->blob && !restorer->review->options.keep_times)
        goal.node.mtime = time_now();
    const int result = act_rewrite(restorer, &renewed);
    goal.inode->stayer = NULL;
    return result;
}

bool intend_create(struct restorer *restorer, struct step *step)
{
    const struct change *change = step->change;
    if (!change_is_due(change) || !change->want->node.mode || change->present->node.mode)
        return false;
    step->before = restore_note(restorer, ENTRY_BEFORE, change, &no_file.node, 0);
    return true;
}

enum placed { PLACED_BARE, PLACED_TWIN, PLACED_SHARED, PLACED_TOUCHED };

/* Whether the file is as the agent left it, and there is a copy from which to rewrite it. */
static bool can_rewrite(const struct saved_versions *versions, const struct version *want,
                        const struct node *node)
{
    struct blob copy;
    return want->node.links > 1 && same_stamp(node, &want->inode->left->node) &&
           saved_versions_find(versions, want, &copy) && !copy.original;
}

/* Whether its attributes are the wanted ones or the agent's. Any others were set through another
 * name since, and are not ours to take back. A live context's grants may show in its ACL. */
static bool has_known_attributes(const struct version *want, struct dir_entry place,
                                 struct node node)
{
    const struct version *const known[] = {want, want->inode->left};
    AUTO_BUF struct buf extra = {0};
    struct xattr acl;
    AUTO_CLOSE int fd = openat(place.dirfd, place.name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    const bool by_mode =
        fd < 0 || node_read_extra(fd, &node, &extra) < 0 || find_xattr(&node, ACL_XATTR, &acl);
    for (size_t i = 0; i < COUNT(known); i++)
        if (known[i] && known[i]->node.gid == node.gid &&
            (by_mode ? (known[i]->node.mode | S_IRWXG) == (node.mode | S_IRWXG)
                     : same_attributes(&known[i]->node, &node)))
            return true;
    return false;
}

/* Whether it has the wanted bytes with a later time, such as another context's revert gives. */
static bool is_only_touched(const struct saved_versions *versions, const struct version *want,
                            struct dir_entry place, const struct node *node)
{
    return node->size == want->node.size && saved_versions_matches(versions, want, place);
}

/* Finds another name that has the wanted file, and says what a link to that would be: as it is
 * wanted, yet to be rewritten, only touched, or with PLACED_BARE of no use. */
static enum placed find_twin(struct restorer *restorer, const struct change *change,
                             struct dir_entry *ret)
{
    const struct version *want = change->want;
    const struct change *twin = want->inode->stayer;
    struct node node;
    if (!twin || cursor_seek(&restorer->other, twin->track->path, ret) < 0 ||
        node_stat(ret->dirfd, ret->name, &node) < 0 ||
        version_index_inode(&restorer->review->history->index, &node) != want->inode)
        return PLACED_BARE;
    const struct version *held = track_left(twin->track);
    const struct version *dated = held && held->fresh && same_content(held, want) ? held : want;
    if (!S_ISREG(node.mode) || same_stamp(&node, &dated->node))
        return PLACED_TWIN;
    const bool kept = twin->track->kept && !twin->track->base;
    const struct saved_versions *versions = &restorer->review->versions;
    if (kept || twin->problem || !has_known_attributes(want, *ret, node))
        return PLACED_BARE;
    return can_rewrite(versions, want, &node)             ? PLACED_SHARED
           : is_only_touched(versions, want, *ret, &node) ? PLACED_TOUCHED
                                                          : PLACED_BARE;
}

/* Finds the file itself among the saved versions, if it had other names: as it is wanted, or as the
 * agent left it, which names that the journal does not know of still show. */
static enum placed find_shared(const struct saved_versions *versions, const struct version *want,
                               struct blob *ret)
{
    if (!saved_versions_find_link(versions, want->inode, ret) ||
        !has_known_attributes(want, BLOB_ENTRY(versions, ret), ret->node))
        return PLACED_BARE;
    if (same_stamp(&ret->node, &want->node) ||
        (!want->inode->stayer && can_rewrite(versions, want, &ret->node)))
        return PLACED_SHARED;
    return is_only_touched(versions, want, BLOB_ENTRY(versions, ret), &ret->node) ? PLACED_TOUCHED
                                                                                  : PLACED_BARE;
}

static int place_bytes(const struct saved_versions *versions, const struct version *want,
                       struct dir_entry place)
{
    struct blob blob;
    const enum placed shared = find_shared(versions, want, &blob);
    if (shared != PLACED_BARE && dir_entry_move(BLOB_ENTRY(versions, &blob), place) == 0) {
        saved_versions_drop_links(versions, want->inode);
        return (int)shared;
    }
    if (!saved_versions_find(versions, want, &blob)) {
        AUTO_CLOSE int kept = saved_versions_open_kept(versions, want);
        return kept < 0 ? kept : copy_fd_to_new(kept, place);
    }
    bool movable = blob.node.uid == want->node.uid && saved_versions_release(versions, &blob);
    int result = movable ? dir_entry_move(BLOB_ENTRY(versions, &blob), place) : -EXDEV;
    return result == -EXDEV ? copy_to_new(BLOB_ENTRY(versions, &blob), place) : result;
}

static int make_subvolume(struct dir_entry place)
{
    struct btrfs_ioctl_vol_args arguments = {0};
    snprintf(arguments.name, sizeof arguments.name, "%s", place.name);
    AUTO_CLOSE int parent = or_errno(openat(place.dirfd, ".", O_RDONLY | O_CLOEXEC));
    return parent < 0 ? parent : or_errno(ioctl(parent, BTRFS_IOC_SUBVOL_CREATE, &arguments));
}

/* The parent's default ACL may deny the owner what it takes to fill it. A subvolume's files are
 * worth more than its kind, and the project may have left Btrfs. */
static int place_directory(struct dir_entry place, const struct node *want)
{
    const bool is_subvolume = node_is_subvolume(want) && make_subvolume(place) == 0;
    TRY(is_subvolume ? 0 : or_errno(mkdirat(place.dirfd, place.name, S_IRWXU)));
    if (is_subvolume || faccessat(place.dirfd, place.name, W_OK | X_OK, AT_EACCESS) < 0)
        dir_entry_set_mode(place, S_IRWXU);
    return PLACED_BARE;
}

/* Returns an enum placed. */
static int place_file(struct restorer *restorer, const struct change *change,
                      struct dir_entry place)
{
    const struct saved_versions *versions = &restorer->review->versions;
    const struct node *want = &change->want->node;
    struct dir_entry twin;
    struct blob link;
    if (S_ISDIR(want->mode))
        return place_directory(place, want);
    const enum placed linked = find_twin(restorer, change, &twin);
    if (linked != PLACED_BARE && linkat(twin.dirfd, twin.name, place.dirfd, place.name, 0) == 0) {
        saved_versions_drop_links(versions, change->want->inode);
        return (int)linked;
    }
    if (S_ISREG(want->mode))
        return linked == PLACED_TWIN ? copy_to_new(twin, place)
                                     : place_bytes(versions, change->want, place);
    if (saved_versions_find_link(versions, change->want->inode, &link) &&
        dir_entry_move(BLOB_ENTRY(versions, &link), place) == 0)
        return PLACED_BARE;
    if (S_ISLNK(want->mode))
        return or_errno(symlinkat(want->extra ? want->extra : "", place.dirfd, place.name));
    return or_errno(mknodat(place.dirfd, place.name, (want->mode & S_IFMT) | S_IRUSR | S_IWUSR, 0));
}

static int rewrite_shared(struct restorer *restorer, struct change *change)
{
    struct step step = {.change = change};
    struct node node;
    TRY(look(restorer, change, &node));
    settle(restorer, change, &node, &no_file);
    note_rewrite(restorer, &step, &node, change->want);
    TRY(writer_flush(&restorer->writer));
    return act_rewrite(restorer, &step);
}

int act_create(struct restorer *restorer, const struct step *step)
{
    struct change *change = step->change;
    struct dir_entry place;
    int placed = seek(restorer, change, &place);
    if (placed == 0)
        placed = place_file(restorer, change, place);
    if (placed < 0) {
        settle(restorer, change, &no_file.node, &no_file);
        return placed;
    }
    /* A build that reads it by its other name must not be shown the old time again. */
    change->retime |= placed == PLACED_TOUCHED && !restorer->review->options.keep_times;
    if (placed == PLACED_SHARED || placed == PLACED_TOUCHED)
        return rewrite_shared(restorer, change);
    if (placed == PLACED_TWIN || S_ISDIR(change->want->node.mode))
        return settle_as_found(restorer, change, change->want);
    return restore_dress(restorer, change, change->want);
}
