#include "history/review.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* A killed revert may have been copying since its last entry, at no less than 4 MB a second. */
enum { NANOSECONDS_PER_BYTE = 250 };

bool path_is_among(const struct strings *tops, const char *path)
{
    for (size_t i = 0; i < tops->count; i++)
        if (path_below(tops->item[i], path))
            return true;
    return false;
}

/* Whether the writer of a spell can have left the path as it is. */
static bool is_in_time(struct review *review, const char *path, const struct node *node,
                       const struct spell *spell)
{
    struct dir_entry place;
    struct stat status;
    if (!spell || !node->mode)
        return spell != NULL;
    if (cursor_seek(&review->cursor, path, &place) < 0 ||
        fstatat(place.dirfd, place.name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    const int64_t changed =
        inode_changed(version_index_inode(&review->history->index, node),
                      status.st_ctim.tv_sec * NANOSECONDS + status.st_ctim.tv_nsec);
    if (spell->undo && S_ISREG(node->mode))
        return (changed - spell->deadline) / NANOSECONDS_PER_BYTE <= node->size;
    return changed <= spell->deadline;
}

static bool could_be(const struct node *node, const struct version *version)
{
    return version && version->node.size == node->size && digest_is_known(version->content->digest);
}

/* A file whose inode or time is new may hold what the agent left, or what it found. */
static void read_digest(struct review *review, const struct change *change, const struct node *node)
{
    struct history *history = review->history;
    const struct version *left = track_left(change->track);
    struct digest digest;
    struct dir_entry place;
    if (!S_ISREG(node->mode) || !(could_be(node, left) || could_be(node, change->want)) ||
        (left && same_inode(&left->node, node) && same_stamp(&left->node, node)) ||
        digest_is_known(sums_of_file(&history->index.sums, node)) ||
        cursor_seek(&review->cursor, change->track->path, &place) < 0)
        return;
    AUTO_CLOSE int fd = dir_entry_peek(place, node);
    struct node after;
    if (fd >= 0 && digest_file(fd, node->size, &digest) == 0 && node_stat(fd, "", &after) == 0 &&
        after.changed == node->changed)
        sums_learn(&history->index.sums, history->context->store, node, digest);
}

int review_look(struct review *review, struct change *change, struct node *ret)
{
    const struct track *track = change->track;
    const struct version *left = track_left(track), *earlier = change->present;
    const struct review_options *options = &review->options;
    int result =
        cursor_look(&review->cursor, track->path, !options->glance, left ? &left->node : NULL, ret);
    bool was_hidden = change->hidden;
    change->hidden = result == -EACCES;
    if (result < 0) {
        change->present = left ? left : &unknown_file;
        return result;
    }
    change->tagged = has_tag(ret, review->history->context->uuid);
    if (options->lent && left && same_inode(&left->node, ret) && !track_unsettled(track)) {
        ret->mode = left->node.mode;
        ret->extra = left->node.extra;
        ret->extra_size = left->node.extra_size;
    }
    if (earlier && !was_hidden && same_inode(&earlier->node, ret) &&
        same_state(&earlier->node, ret))
        return 0;
    bool in_time = is_in_time(review, track->path, ret, track_unsettled(track));
    if (!in_time)
        read_digest(review, change, ret);
    change->present = version_index_match(&review->history->index, ret, left, in_time);
    change->changed_since = track->disowned || change->mixed ||
                            (!in_time && !(left && still_holds(change->present, left)));
    return 0;
}

static void look_once(struct review *review, struct change *change)
{
    struct node node;
    if (!change->present && review->options.trusting && !track_unsettled(change->track))
        change->present = track_left(change->track);
    int result = change->present ? 0 : review_look(review, change, &node);
    if (result < 0 && !change->hidden) {
        change->problem = PROBLEM_FAILED;
        change->error = (short)-result;
    }
}

/* A group that the user is not in cannot be given back, so one try settles that. */
static bool has_group_of(const struct track *track, const struct version *want,
                         const struct version *held)
{
    const gid_t group = want->node.gid;
    return group == held->node.gid ||
           (track->restored && group != getegid() && !group_member(group));
}

static bool looks_same(const struct track *track, const struct version *want,
                       const struct version *held)
{
    return (same_state(&want->node, &held->node) || same_version(want, held)) &&
           has_group_of(track, want, held) &&
           (!S_ISREG(want->node.mode) || want->inode == held->inode);
}

/* A file that was opened for writing may be as it was, or changed with its time set back. */
static bool bytes_differ(struct review *review, const struct change *change)
{
    struct dir_entry place;
    return S_ISREG(change->want->node.mode) && !same_content(change->want, change->present) &&
           cursor_seek(&review->cursor, change->track->path, &place) == 0 &&
           saved_versions_differs(&review->versions, change->want, place);
}

/* It may look the same, but will change with its other names. */
static bool is_other_link(const struct version *held, const struct version *want)
{
    return S_ISREG(held->node.mode) && held->node.links > 1 && held->inode != want->inode;
}

static bool is_changed(struct review *review, struct change *change)
{
    const struct track *track = change->track;
    bool settled = !track_unsettled(track);
    if (settled && track_is_undone(track) && same_version(change->left, track_first(track)) &&
        !is_other_link(change->left, track_first(track)) &&
        has_group_of(track, track_first(track), change->left))
        return false;
    bool seems_unchanged = settled && looks_same(track, change->want, change->left);
    if (seems_unchanged && same_version(change->want, change->left))
        return false;
    look_once(review, change);
    if (!settled)
        change->left = change->present;
    if (change->changed_since && settled && review->options.past)
        return !seems_unchanged;
    if (change->changed_since && settled && track->first == track->left &&
        change->present->inode != track->left->inode)
        return false; /* The file was changed under another name, and this is no longer one. */
    if (change->changed_since && versions_are_alike(change->want, change->present))
        return false; /* Someone has taken it back already. */
    if (looks_same(track, change->want, change->present))
        return bytes_differ(review, change);
    return !seems_unchanged;
}

static void classify(struct review *review, struct change *change)
{
    const struct track *track = change->track;
    const struct strings *only = review->options.only;
    if (!track->base || (only && !path_is_among(only, track->path)))
        return;
    change->want = review->options.force ? track_first(track) : track_base(track);
    change->left = track_left(track);
    if (!is_changed(review, change))
        return;
    /* Past both a later change and the user's version, nothing would lead back to that version. */
    if (change->changed_since && S_ISREG(track_base(track)->node.mode) &&
        !versions_are_alike(track_base(track), change->present))
        change->want = track_base(track);
    change->user_version = change->want != track_first(track);
    change->kind = !change->want->node.mode   ? CHANGE_CREATED
                   : !change->left->node.mode ? CHANGE_DELETED
                                              : CHANGE_MODIFIED;
    if (change->parent)
        look_once(review, change->parent);
}

/* A directory that the agent made and removed is wanted after all, if the user had a file in it. */
static void want_parent(struct review *review, const struct change *change)
{
    struct change *parent = change->parent;
    if (!change->kind || !change->want->node.mode || !parent || parent->kind || !parent->want ||
        parent->want->node.mode || parent->left->node.mode || !parent->track->dated)
        return;
    look_once(review, parent);
    if (parent->present->node.mode)
        return;
    parent->want = parent->track->dated;
    parent->kind = CHANGE_DELETED;
    if (parent->parent)
        look_once(review, parent->parent);
}

bool change_is_in_place(const struct change *change)
{
    const struct version *want = change->want, *present = change->present;
    return (S_ISDIR(want->node.mode) && S_ISDIR(present->node.mode)) ||
           (want->bytes && S_ISREG(present->node.mode)) ||
           (want->inode && want->inode == present->inode);
}

/* Backwards, so that each list of leavers is in order. */
static void find_holders(struct review *review)
{
    for (size_t i = review->count; i-- > 0;) {
        struct change *change = &review->changes[i];
        const struct version *held = change->kind ? change->left : change->track->left;
        struct inode *inode = held ? held->inode : NULL;
        if (inode && change->kind && change->want->inode != inode) {
            change->next_leaver = inode->leavers;
            inode->leavers = change;
        } else if (inode) {
            inode->stayer = change;
        }
    }
}

static void find_rename(struct change *change)
{
    struct inode *inode = change->want->inode;
    struct change *to = inode && change->left->inode != inode ? inode->leavers : NULL;
    if (!to)
        return;
    inode->leavers = to->next_leaver;
    change->to = to;
    to->from = change;
    if (change->kind == CHANGE_DELETED && to->kind == CHANGE_CREATED)
        to->kind = CHANGE_RENAMED;
}

static bool holds_content(const struct change *holder, const struct version *want)
{
    const struct version *held = holder->present ? holder->present : track_left(holder->track);
    return same_content(held, want);
}

static bool is_unsaved(const struct review *review, struct change *change)
{
    const struct version *want = change->want;
    struct blob blob;
    if (!S_ISREG(want->node.mode))
        return (S_ISBLK(want->node.mode) || S_ISCHR(want->node.mode)) &&
               !change_is_in_place(change);
    if (!want->inode || want->bytes)
        return !want->bytes;
    if (holds_content(change, want) || (change->to && holds_content(change->to, want)) ||
        (want->inode->stayer && holds_content(want->inode->stayer, want)))
        return false;
    if (review->options.glance ? want->inode->saved != NULL
                               : saved_versions_find(&review->versions, want, &blob))
        return false;
    AUTO_CLOSE int kept =
        want->inode->exempt ? -ENODATA : saved_versions_open_kept(&review->versions, want);
    change->copied = kept >= 0;
    return kept < 0;
}

void review_untie(const struct review *review, struct change *change)
{
    struct change *to = TAKE_PTR(change->to);
    if (is_unsaved(review, change)) {
        change->to = to;
        return;
    }
    to->from = NULL;
    if (to->kind == CHANGE_RENAMED)
        to->kind = CHANGE_CREATED;
}

static void want_version(struct review *review, struct change *change, const struct version *want)
{
    look_once(review, change);
    if (change->parent)
        look_once(review, change->parent);
    change->left = change->left ? change->left : change->present;
    change->want = want;
    change->user_version = change->copied = false;
    change->precious = true;
    change->kind = !want->node.mode           ? CHANGE_CREATED
                   : !change->left->node.mode ? CHANGE_DELETED
                                              : CHANGE_MODIFIED;
}

void review_take_result(struct review *review, struct change *origin, struct change *at,
                        const struct replay *replay, bool renamed)
{
    struct change *home = renamed ? origin : at;
    if (origin != at && origin->to) {
        origin->to->kind = CHANGE_NONE;
        TAKE_PTR(origin->to)->from = NULL;
    }
    origin->kind = CHANGE_NONE;
    want_version(review, home, replay->result);
    if (renamed) {
        want_version(review, at, &no_file);
        origin->left = &no_file;
        origin->kind = CHANGE_DELETED;
        origin->to = at;
        at->kind = CHANGE_RENAMED;
        at->from = origin;
        at->unsaved = false;
    } else if (replay->is_spent) {
        at->kind = CHANGE_NONE;
    }
    home->unsaved = home->kind && is_unsaved(review, home);
}

void review_trace_all(const struct review *review, int64_t until)
{
    for (size_t i = 0; i < review->count; i++)
        free(lineage_trace(review->history, review->changes[i].track, until).states);
}

/* After a merge, the baseline lacks lines of others that the file has. What remains of the scope's
 * work is what a replay would take out. */
static void rebase_merged(struct review *review, struct change *origin)
{
    struct history *history = review->history;
    const struct review_options *options = &review->options;
    AUTO_LINEAGE struct lineage lineage =
        lineage_trace(history, origin->track, history->scope.until);
    if (lineage.at->resumed && !options->past) {
        lineage_free(&lineage);
        lineage = lineage_trace(history, origin->track, 0);
    }
    struct change *at = lineage.merged ? review_find(review, lineage.at->path) : NULL;
    if (!at || lineage.is_part)
        return;
    look_once(review, at);
    struct lineage_state now = lineage.states[lineage.count - 1];
    if (track_unsettled(at->track) && !at->changed_since)
        now = (struct lineage_state){at->present, .ours = true};
    struct replay replay = replay_make(history, &review->versions, &lineage, now);
    overlaps_free(&replay.overlaps);
    const bool is_done = replay.is_spent && !lineage.renamed;
    if (replay.verdict == VERDICT_CLEAN && (!options->force || is_done)) {
        at->left = now.version;
        replay.is_spent |=
            at->changed_since && !options->past && versions_are_alike(replay.result, at->present);
        review_take_result(review, origin, at, &replay, lineage.renamed);
    } else if (at->kind &&
               (replay.verdict == VERDICT_CLEAN ? !versions_are_alike(replay.result, origin->want)
                                                : origin->want->offset < lineage.merged)) {
        at->mixed = at->changed_since = true;
    }
}

static int compare_tracks(const void *a, const void *b, void *skip)
{
    const size_t start = *(const size_t *)skip;
    return path_compare((*(struct track *const *)a)->path + start,
                        (*(struct track *const *)b)->path + start);
}

/* Most of each path is the project's own, which need not be compared again and again. */
static void sort_tracks(struct track **tracks, size_t count)
{
    const char *first = tracks[0]->path;
    size_t shared = strlen(first);
    for (size_t i = 1; i < count; i++)
        while (strncmp(first, tracks[i]->path, shared) != 0)
            shared--;
    qsort_r(tracks, count, sizeof(struct track *), compare_tracks, &shared);
}

static void lay_out(struct review *review)
{
    struct history *history = review->history;
    for (size_t i = 0, known = history->track_count; i < known; i++) {
        const char *path = history->tracks[i]->path;
        size_t length = (size_t)(path_name(path) - path);
        if (history->tracks[i]->left)
            history_track(history, path, length - (length > 1));
    }
    review->count = history->track_count;
    if (review->count > 1)
        sort_tracks(history->tracks, review->count);
    review->changes = xcalloc(review->count, sizeof *review->changes);
    struct change *above = NULL;
    for (size_t i = 0; i < review->count; i++) {
        while (above && !path_below(above->track->path, history->tracks[i]->path))
            above = above->parent;
        review->changes[i] = (struct change){.track = history->tracks[i], .parent = above};
        above = &review->changes[i];
    }
}

int review_make(struct history *history, struct review_options options, struct review *ret)
{
    *ret = (struct review){.history = history, .options = options};
    const char *store = history->context->store;
    int result = saved_versions_open(store, &history->index, false, &ret->versions);
    if (result < 0)
        return fail(result, "cannot open the saved versions in %s: %m", store);
    ret->versions.verify = options.verify;
    lay_out(ret);
    for (size_t i = 0; i < ret->count; i++)
        classify(ret, &ret->changes[i]);
    for (size_t i = ret->count; !history->scope.redo && i-- > 0;)
        want_parent(ret, &ret->changes[i]);
    find_holders(ret);
    for (size_t i = 0; i < ret->count; i++) {
        struct change *change = &ret->changes[i];
        if (change->kind) {
            find_rename(change);
            change->unsaved = is_unsaved(ret, change);
            change->corrupt = change->unsaved && saved_versions_is_damaged(change->want);
        }
    }
    if (!history->merged || history->scope.redo)
        return 0;
    review_trace_all(ret, history->scope.until);
    for (size_t i = 0; i < ret->count; i++)
        if (ret->changes[i].want)
            rebase_merged(ret, &ret->changes[i]);
    return 0;
}

int review_again(struct review *review)
{
    struct history *history = review->history;
    const struct review_options options = review->options;
    for (size_t i = 0; i < history->index.version_count; i++) {
        struct inode *inode = history->index.versions[i]->inode;
        inode->stayer = inode->leavers = NULL;
    }
    review_free(review);
    return review_make(history, options, review);
}

size_t review_first_from(const struct review *review, const char *path)
{
    size_t low = 0, high = review->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (path_compare(review->changes[middle].track->path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct change *review_find(const struct review *review, const char *path)
{
    const size_t index = review_first_from(review, path);
    const bool found =
        index < review->count && strcmp(review->changes[index].track->path, path) == 0;
    return found ? &review->changes[index] : NULL;
}

struct change *review_next_below(const struct review *review, const char *top, struct change *after)
{
    const size_t next =
        after ? (size_t)(after - review->changes) + 1 : review_first_from(review, top);
    const bool found = next < review->count && path_below(top, review->changes[next].track->path);
    return found ? &review->changes[next] : NULL;
}

void review_free(struct review *review)
{
    if (review->history)
        close_at(&review->versions.fd);
    cursor_free(&review->cursor);
    free(review->changes);
    *review = (struct review){0};
}

bool change_is_merged(const struct change *change)
{
    const struct change *source = change->kind == CHANGE_RENAMED ? change->from : change;
    return change->accepted || (source->want && source->want->bytes);
}

bool change_is_exempt(const struct change *change)
{
    const struct change *source = change->kind == CHANGE_RENAMED ? change->from : change;
    return source->unsaved && source->want->inode && source->want->inode->exempt;
}

bool change_is_old_name(const struct change *change)
{
    return change->to && change->to->kind == CHANGE_RENAMED;
}

bool change_is_also_modified(const struct change *change)
{
    const struct version *want = change->from->want;
    return !same_state(&want->node, &change->left->node) && !same_version(want, change->left);
}

bool change_is_listed(const struct change *change)
{
    if (change->track->aside)
        return false;
    if (change->kind != CHANGE_RENAMED)
        return change->kind && !change_is_old_name(change);
    const struct change *from = change->from, *parent = change->parent;
    bool went_along = parent && parent->kind == CHANGE_RENAMED && parent->from == from->parent &&
                      strcmp(path_name(change->track->path), path_name(from->track->path)) == 0;
    if (!went_along || change->changed_since || change->problem || from->problem)
        return true;
    const bool goes_alone =
        change->selected && (!parent->selected || parent->problem || parent->from->problem);
    return goes_alone || change_is_also_modified(change);
}
