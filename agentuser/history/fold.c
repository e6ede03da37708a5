#include "history/fold.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "history/gitdir.h"
#include "history/scan.h"

#include <string.h>

/* How long after its last entry a writer that was killed may still have changed a file. */
#define GRACE (2 * NANOSECONDS)

struct track *history_track(struct history *history, const char *path, size_t length)
{
    for (uint64_t key = hash_bytes(0, path, length);; key++) {
        struct track **slot = map_put(&history->by_path, key);
        if (!*slot) {
            *slot = pool_take(&history->index.pool, sizeof **slot);
            (*slot)->path = pool_copy(&history->index.pool, path, length);
            history->tracks =
                array_grow(history->tracks, history->track_count, sizeof(struct track *));
            history->tracks[history->track_count++] = *slot;
        }
        if (strncmp((*slot)->path, path, length) == 0 && !(*slot)->path[length])
            return *slot;
    }
}

const struct track *history_find(const struct history *history, const char *path)
{
    struct track *const *slot;
    for (uint64_t key = hash_bytes(0, path, strlen(path)); (slot = map_get(&history->by_path, key));
         key++)
        if (strcmp((*slot)->path, path) == 0)
            return *slot;
    return NULL;
}

const struct version *track_first(const struct track *track)
{
    const struct inode *inode = track->first ? track->first->inode : NULL;
    return inode && inode->first ? inode->first : track->first;
}

const struct version *track_base(const struct track *track)
{
    const struct inode *inode = track->base ? track->base->inode : NULL;
    return inode && inode->base ? inode->base : track->base;
}

const struct version *track_left(const struct track *track)
{
    const struct inode *inode = track->left ? track->left->inode : NULL;
    bool outdated = inode && inode->left && same_inode(&inode->left->node, &track->left->node);
    return outdated ? inode->left : track->left;
}

static const struct spell *inode_unsettled(const struct inode *inode)
{
    const struct track *writer = inode ? inode->writer : NULL;
    return writer && writer->left->inode == inode ? writer->unsettled : NULL;
}

const struct spell *track_unsettled(const struct track *track)
{
    return track->unsettled || !track->left ? track->unsettled
                                            : inode_unsettled(track->left->inode);
}

bool track_is_undone(const struct track *track)
{
    return track->restored && (track->forced || !track->relapsed);
}

static bool within(const struct history *history, const struct spell *spell,
                   const struct node *node)
{
    return spell && (spell == history->spell || node->mtime <= spell->deadline);
}

/* Whether someone else turned `left` into `seen`. */
static bool is_foreign(const struct history *history, const struct version *left,
                       const struct spell *unsettled, const struct version *seen)
{
    if (!left || within(history, unsettled, &seen->node))
        return false;
    return left->inode != seen->inode ||
           !(same_state(&left->node, &seen->node) || still_holds(seen, left));
}

/* Whether the user's file came here from a name to which a revert will take it back. */
static bool came_from_elsewhere(const struct track *track, const struct inode *inode)
{
    const struct track *origin = inode && inode->base ? inode->origin : NULL;
    return origin && origin != track && track->left->inode == inode && origin->base &&
           origin->base->inode == inode;
}

static bool is_as_at_first(const struct version *left, const struct version *first)
{
    return same_version(left, first) && left->node.gid == first->node.gid;
}

static void rebase_track(struct track *track, const struct version *seen, bool foreign)
{
    bool no_net_change = !track_unsettled(track) &&
                         is_as_at_first(track_left(track), track_first(track)) &&
                         (track_is_undone(track) || track->base == track->first);
    if (no_net_change && foreign)
        track->first = track->base = seen;
    else if (no_net_change)
        track->base = track->first;
    else if (foreign && !came_from_elsewhere(track, seen->inode))
        track->base = seen;
    track->relapsed &= track->base != seen;
}

static void rebase_inode(const struct history *history, const struct track *track,
                         const struct version *seen)
{
    struct inode *inode = seen->inode;
    const struct spell *unsettled = inode_unsettled(inode);
    if (!unsettled && is_as_at_first(inode->left, inode->first))
        inode->first = inode->base = seen;
    else if (track->disowned || is_foreign(history, inode->left, unsettled, seen))
        inode->base = seen;
}

static void take_before(const struct history *history, struct track *track,
                        const struct version *seen, bool undo)
{
    struct inode *inode = seen->inode;
    bool foreign =
        track->disowned || is_foreign(history, track_left(track), track_unsettled(track), seen);
    if (!track->base)
        track->first = track->base = seen;
    else if (!undo)
        rebase_track(track, seen, foreign);
    else if (foreign)
        track->foreign = seen;
    if (!inode)
        return;
    if (track->base == seen && (!inode->base || !inode->origin))
        inode->origin = track;
    if (inode->base && !undo)
        rebase_inode(history, track, seen);
    else if (!inode->base && track->base == seen)
        inode->first = inode->base = seen;
    else if (!inode->base && !inode->relinked && history->scope.redo && !foreign)
        inode->relinked = seen;
}

/* An AFTER or a FOUND may be all that is known of a change. */
static void assume_before(struct track *track, const struct entry *entry)
{
    bool was_there = track->left && track->left->node.mode;
    /* After a change that was not seen to end, the journal knows what the path held. */
    if (entry->flags & ENTRY_EXISTED && !was_there && !track->unsettled)
        track->first = track->base = &unknown_file;
    else if (!track->base && track->left)
        track->first = track->base = track_left(track);
    else if (!track->base)
        track->first = track->base = entry->kind == ENTRY_FOUND ? &no_file : &unknown_file;
}

static void take_state(const struct history *history, struct track *track,
                       const struct entry *entry, const struct version *seen)
{
    bool before = entry->kind == ENTRY_BEFORE, undo = entry->flags & ENTRY_UNDO;
    if (!before && !undo && seen != track->left && seen->node.mode) {
        track->made |= !track->left || !track->left->node.mode;
        track->results += !(entry->flags & ENTRY_OPEN);
    }
    track->left = seen;
    track->unsettled = before || entry->flags & ENTRY_OPEN ? history->spell : NULL;
    track->restored = undo && !before;
    track->forced = history->forced;
    if (!undo) {
        track->foreign = NULL;
        track->aside = false;
        track->relapsed |= track->base != track->first && versions_are_alike(seen, track->first);
    }
    track->disowned = track->foreign && same_version(track->foreign, seen);
    if (seen->inode) {
        seen->inode->left = seen;
        seen->inode->writer = track;
    }
}

static void take_date(struct track *track, const struct version *seen)
{
    if (!track->dated)
        track->dated = seen;
    if (seen->inode && !seen->inode->dated)
        seen->inode->dated = seen;
}

static void take_keep(struct track *track)
{
    const struct version *versions[] = {track->first, track->base, track->left, track->dated};
    for (size_t i = 0; i < COUNT(versions); i++) {
        struct inode *inode = versions[i] ? versions[i]->inode : NULL;
        if (inode)
            inode->first = inode->base = inode->dated = NULL;
    }
    *track =
        (struct track){.path = track->path, .left = track->left, .made = track->made, .kept = true};
}

bool scope_covers(struct scope scope, const struct revert_mark *revert)
{
    return revert ? revert->since >= scope.since && (!scope.until || revert->until <= scope.until)
                  : !scope.since;
}

/* They come and go as in scan_marks. */
static void take_revert_mark(struct history *history, const struct entry *mark, int64_t offset)
{
    const struct revert_mark *latest = history->revert;
    if (mark->flags == MARK_DONE && history->redoing && latest &&
        strcmp(mark->path, DONE_IN_PART) != 0)
        history->revert = latest->earlier;
    if (mark->flags == MARK_REVERT) {
        struct revert_mark *revert = pool_take(&history->index.pool, sizeof *revert);
        char *end;
        revert->since = strtoll(mark->path, &end, 10);
        revert->until = *end == '-' ? strtoll(end + 1, NULL, 10) : 0;
        revert->until = revert->until ? revert->until : offset;
        const bool goes_on = latest && history->unfinished && !history->redoing;
        revert->earlier = goes_on ? latest->earlier : latest;
        history->revert =
            goes_on && latest->since == revert->since && latest->until == revert->until ? latest
                                                                                        : revert;
    }
    if (mark->flags == MARK_REVERT || mark->flags == MARK_REDO || mark->flags == MARK_DONE)
        history->redoing = mark->flags == MARK_REDO;
}

static void take_mark(struct history *history, const struct entry *mark)
{
    history->index.epoch++;
    for (size_t i = 0; mark->flags == MARK_REDO && i < history->track_count; i++)
        history->tracks[i]->aside = false;
    if (mark->flags == MARK_CHECKPOINT || mark->flags == MARK_PROMPT)
        return;
    history->spell = NULL;
    history->forced = mark->flags == MARK_REVERT && strcmp(mark->path, REVERT_FORCED) == 0;
    if (mark->flags == MARK_START || mark->flags == MARK_END)
        history->run = NULL;
    else
        history->unfinished = mark->flags != MARK_DONE;
}

static void extend_spell(struct history *history, const struct entry *entry)
{
    bool undo = entry->flags & ENTRY_UNDO;
    if (!history->spell || history->spell->undo != undo) {
        bool resumed = !undo && history->run;
        history->spell =
            resumed ? history->run : pool_take(&history->index.pool, sizeof(struct spell));
        history->spell->undo = undo;
    }
    if (!undo)
        history->run = history->spell;
    /* The sweep after a keeper was killed may come days later. */
    if (entry->kind == ENTRY_FOUND)
        return;
    history->spell->deadline = entry->time < INT64_MAX - GRACE ? entry->time + GRACE : INT64_MAX;
}

static void take_moment(struct history *history, struct track *track, const struct entry *entry,
                        const struct version *seen)
{
    if (!gitdir_may_be_state(track->path))
        return;
    const bool before = entry->kind == ENTRY_BEFORE;
    *PUSH(history->moments, history->moment_count) =
        (struct moment){.track = track,
                        .version = seen,
                        .time = entry->time,
                        .epoch = history->index.epoch,
                        .before = before,
                        .undo = entry->flags & ENTRY_UNDO,
                        .found = entry->kind == ENTRY_FOUND,
                        .resumes = before && within(history, track->unsettled, &entry->node)};
}

static void take_change(struct history *history, struct track *track, const struct entry *entry,
                        const struct version *seen, bool counts)
{
    bool before = entry->kind == ENTRY_BEFORE, undo = entry->flags & ENTRY_UNDO;
    track->touched = entry->time;
    if (counts && before && S_ISDIR(seen->node.mode) && undo == history->scope.redo)
        take_date(track, seen);
    if (before && entry->flags & ENTRY_PARENT)
        return;
    if (counts)
        take_moment(history, track, entry, seen);
    if (entry->flags & ENTRY_ASIDE && !history->scope.redo && !track->base)
        counts = false;
    if (counts && undo == history->scope.redo) {
        track->began = track->began ? track->began : entry->time;
        track->doubt = history->doubt;
    }
    if (counts && before)
        take_before(history, track, seen, undo);
    else if (counts)
        assume_before(track, entry);
    if (counts && seen->inode && !seen->inode->left && is_new_link(entry))
        seen->inode->first = seen->inode->base = seen;
    take_state(history, track, entry, seen);
}

/* To a redo, what an agent did after the revert is a change by someone else. */
static bool is_ignored(const struct history *history, const struct entry *entry, int64_t offset)
{
    return offset >= history->scope.since && history->scope.redo && !(entry->flags & ENTRY_UNDO);
}

static void take_again(const struct history *history, struct track *track,
                       const struct entry *entry, int64_t offset)
{
    if (!track->left || is_ignored(history, entry, offset))
        return;
    track->unsettled = history->spell;
    track->touched = entry->time;
    if (track->left->inode)
        track->left->inode->writer = track;
}

static const struct version *take_nameless(struct history *history, const struct entry *entry,
                                           int64_t offset)
{
    extend_spell(history, entry);
    const struct version *seen = version_index_add(&history->index, entry, offset, NULL, true);
    if (seen->inode && !is_ignored(history, entry, offset))
        seen->inode->left = seen;
    return seen;
}

int64_t inode_changed(const struct inode *inode, int64_t ctime)
{
    return inode && inode->returned && inode->returned->to == ctime ? inode->returned->from : ctime;
}

static void take_returned(struct history *history, const struct entry *entry)
{
    struct inode *inode = version_index_inode(&history->index, &entry->node);
    if (!inode)
        return;
    struct returning *returned = pool_take(&history->index.pool, sizeof *returned);
    *returned = (struct returning){inode_changed(inode, entry->blob), entry->time};
    inode->returned = returned;
}

static struct passage *add_passage(struct history *history, struct track *track,
                                   const struct version *version, enum author author,
                                   int64_t offset)
{
    struct passage *passage = pool_take(&history->index.pool, sizeof *passage);
    struct passage *last = TAKE(track->trail_end, passage);
    *passage = (struct passage){track, version, .offset = offset, .author = author,
                                .is_new = !last || !last->version->node.mode};
    *(last ? &last->next : &track->trail) = passage;
    if (author == AUTHOR_REVERT || author == AUTHOR_REDO)
        passage->revert = history->revert;
    struct passage *earlier = version->inode ? TAKE(version->inode->passage, passage) : NULL;
    if (earlier)
        earlier->onward = passage;
    return passage;
}

/* `busy` is the spell whose writer was still at work on the path, or NULL. */
static void take_passage(struct history *history, struct track *track, const struct entry *entry,
                         const struct version *seen, const struct spell *busy, int64_t offset)
{
    const bool before = entry->kind == ENTRY_BEFORE, merged = entry->flags & ENTRY_MERGED;
    const bool is_same = seen == (track->trail_end ? track->trail_end->version : &no_file);
    if (entry->kind == ENTRY_SAVED || S_ISDIR(seen->node.mode) ||
        (is_same && !(merged && before && seen->node.mode)))
        return;
    const struct spell *spell = !before ? history->spell : is_same ? NULL : busy;
    const enum author author = !spell             ? AUTHOR_OTHER
                               : !spell->undo     ? AUTHOR_AGENT
                               : history->redoing ? AUTHOR_REDO
                                                  : AUTHOR_REVERT;
    add_passage(history, track, seen, author, offset)->merged = merged;
    history->merged |= merged;
}

static void take_moved(struct history *history, const struct entry *entry, int64_t offset)
{
    struct track *track = history_track(history, entry->path, strlen(entry->path));
    AUTO_FREE char *to =
        xmemdup(entry->node.extra ? entry->node.extra : "", entry->node.extra_size);
    if (path_is_clean(to))
        add_passage(history, track, &no_file,
                    entry->flags & ENTRY_MERGED ? AUTHOR_REVERT : AUTHOR_OTHER, offset)
            ->to = history_track(history, to, strlen(to));
}

const struct version *history_take(struct history *history, const struct entry *entry,
                                   int64_t offset)
{
    if (offset <= history->scope.since)
        history->doubt = 0;
    else if (history->doubt == INT64_MAX)
        history->doubt = entry->time;
    if (entry->kind == ENTRY_MARK) {
        take_revert_mark(history, entry, offset);
        take_mark(history, entry);
        return &no_file;
    }
    if (entry->flags & ENTRY_RETURNED) {
        take_returned(history, entry);
        return &no_file;
    }
    if (entry->flags & ENTRY_MOVED) {
        take_moved(history, entry, offset);
        return &no_file;
    }
    if (entry->flags & ENTRY_NAMELESS)
        return take_nameless(history, entry, offset);
    struct track *track = history_track(history, entry->path, strlen(entry->path));
    if (entry->kind == ENTRY_KEEP && entry->flags & ENTRY_ASIDE) {
        track->aside = !history->scope.redo;
        return &no_file;
    }
    if (entry->kind == ENTRY_KEEP) {
        take_moment(history, track, entry, NULL);
        take_keep(track);
        track->kept_at = offset;
        return &no_file;
    }
    extend_spell(history, entry);
    if (entry->flags & ENTRY_AGAIN) {
        take_again(history, track, entry, offset);
        return &no_file;
    }
    bool busy = within(history, track_unsettled(track), &entry->node);
    const struct version *seen =
        version_index_add(&history->index, entry, offset, track_left(track), busy);
    bool counts = offset >= history->scope.since;
    take_passage(history, track, entry, seen, busy ? track_unsettled(track) : NULL, offset);
    if (history->scope.is_turns && entry->flags & ENTRY_UNDO && !track->base &&
        !scope_covers(history->scope, history->revert))
        counts = false;
    if (entry->kind != ENTRY_SAVED && !is_ignored(history, entry, offset))
        take_change(history, track, entry, seen, counts);
    return seen;
}

/* The fold as it stood at the end of the scope. It goes on from there all the same, since the index
 * must not depend on the scope. */
struct loader {
    struct history *history;
    bool is_past_end;
    struct track *tracks;
    struct inode *inodes; /* one for each version */
    size_t track_count, version_count, moment_count;
};

static void remember_end(struct loader *loader, const struct entry *mark)
{
    const struct history *history = loader->history;
    /* The warden notes what an open file holds before it lets such a mark be set. */
    const bool settles = mark->flags != MARK_START && mark->flags != MARK_END && history->run;
    *loader = (struct loader){loader->history,
                              true,
                              xcalloc(history->track_count, sizeof(struct track)),
                              xcalloc(history->index.version_count, sizeof(struct inode)),
                              history->track_count,
                              history->index.version_count,
                              history->moment_count};
    for (size_t i = 0; i < loader->track_count; i++) {
        loader->tracks[i] = *history->tracks[i];
        if (settles && loader->tracks[i].unsettled == history->run)
            loader->tracks[i].unsettled = NULL;
    }
    for (size_t i = 0; i < loader->version_count; i++)
        loader->inodes[i] = *history->index.versions[i]->inode;
}

static void rewind_inode(struct inode *inode, const struct inode *then)
{
    inode->last_name = inode->last_name ? inode->last_name : inode->writer;
    inode->left = then->left;
    inode->first = then->first;
    inode->base = then->base;
    inode->dated = then->dated;
    inode->origin = then->origin;
    inode->writer = then->writer;
}

static bool was_being_reverted(const struct history *history, const struct track *track)
{
    return history->unfinished && !history->redoing && history->revert &&
           scope_covers(history->scope, history->revert) &&
           ((track->unsettled && track->unsettled->undo) ||
            (track->trail_end && track->trail_end->revert == history->revert));
}

static void rewind_to_end(const struct loader *loader)
{
    struct history *history = loader->history;
    /* Backwards, so that a file's earliest version has the last word. */
    for (size_t i = history->index.version_count; i-- > 0;)
        rewind_inode(history->index.versions[i]->inode,
                     i < loader->version_count ? &loader->inodes[i] : &(struct inode){0});
    for (size_t i = 0; i < history->track_count; i++) {
        struct track *track = history->tracks[i];
        const bool kept_later = track->kept_at > history->scope.until;
        const struct track last = *track;
        *track = i < loader->track_count ? loader->tracks[i] : (struct track){.path = track->path};
        track->trail = last.trail;
        track->trail_end = last.trail_end;
        if (was_being_reverted(history, &last)) {
            track->left = last.left;
            track->unsettled = last.unsettled;
            track->restored = last.restored;
            track->resumed = true;
        }
        if (kept_later)
            take_keep(track);
    }
    history->moment_count = loader->moment_count;
}

static void take_entry(const struct entry *entry, int64_t offset, void *data)
{
    struct loader *loader = data;
    const int64_t until = loader->history->scope.until;
    if (until && offset >= until && !loader->is_past_end)
        remember_end(loader, entry);
    history_take(loader->history, entry, offset);
}

static void take_damage(size_t line, bool torn, void *data)
{
    struct history *history = ((struct loader *)data)->history;
    if (torn && history->live)
        return; /* it is being written */
    if (history->damaged_count < DAMAGE_NAMED)
        history->damaged_lines[history->damaged_count] = line;
    history->damaged_count++;
    history->index.damaged = true;
    history->doubt = INT64_MAX; /* until the next entry gives a time */
}

/* A change through one name of a file is a change to those that were noted before the mark. */
static void take_in_other_names(struct history *history)
{
    for (size_t i = 0; i < history->track_count; i++) {
        struct track *track = history->tracks[i];
        const struct inode *inode = !track->base && track->left ? track->left->inode : NULL;
        if (inode && inode->base && !track->kept && !S_ISDIR(track->left->node.mode) &&
            inode->base->node.links > 1 && same_inode(&inode->base->node, &track->left->node))
            track->first = track->base = track->left;
    }
}

static void make_empty(const struct context *context, struct scope scope, struct history *ret)
{
    *ret = (struct history){.context = context,
                            .scope = scope,
                            .by_path = MAP_OF(struct track *),
                            .live = context_is_live(context, NULL)};
    version_index_init(&ret->index);
}

int history_begin(const struct context *context, struct scope scope, struct history *ret)
{
    make_empty(context, scope, ret);
    return sums_load(context->store, &ret->index.sums);
}

static int load_lines(const int64_t *only, struct history *ret)
{
    struct loader loader = {.history = ret};
    const struct scan scan = {take_entry, take_damage, &loader, .only = only};
    int result = scan_journal(ret->context->store, &scan);
    if (loader.is_past_end)
        rewind_to_end(&loader);
    free(loader.tracks);
    free(loader.inodes);
    if (ret->scope.since && !ret->scope.redo)
        take_in_other_names(ret);
    if (ret->live && ret->run)
        ret->run->deadline = INT64_MAX;
    return result;
}

int history_load(const struct context *context, struct scope scope, struct history *ret)
{
    TRY(history_begin(context, scope, ret));
    return load_lines(NULL, ret);
}

int history_load_part(struct history *donor, struct scope scope, const int64_t *lines,
                      struct history *ret)
{
    make_empty(donor->context, scope, ret);
    ret->index.sums = TAKE(donor->index.sums, ret->index.sums);
    ret->index.damaged = donor->index.damaged;
    return load_lines(lines, ret);
}

void history_free(struct history *history)
{
    version_index_free(&history->index);
    map_clear(&history->by_path);
    free(history->tracks);
    free(history->moments);
    *history = (struct history){0};
}
