#include "history/edits_make.h"

#include "base/error.h"
#include "base/path.h"
#include "history/scan.h"
#include "history/turns.h"

#include <string.h>

/* An edit, while digests and turns are not known yet. */
struct draft {
    const struct track *track, *from;
    const struct version *before, *after;
    const struct version *removed; /* what the path last held, if it holds nothing */
    int64_t time, since, offset;
    int64_t tried; /* the time of its latest BEFORE */
    int64_t made;  /* that time, if a file was then made at the path itself, as git does */
    size_t locks;  /* how many the maker had seen */
    unsigned marks, runs, damage; /* likewise */
    bool undo;
    bool unsettled; /* it was not seen to end */
    bool fresh;     /* the path held nothing when the turn began */
    bool moved;     /* its file has got another name */
};

/* Git writes the work tree while it holds index.lock. The warden may hear of that file only when
 * git is done, so its time of birth must tell when that began. */
struct git_lock {
    int64_t birth, released;
};

struct maker {
    struct history history;
    struct draft **drafts;
    size_t count;
    struct map latest;  /* drafts, by their track */
    struct map holders; /* drafts, by the inode that they last saw */
    unsigned marks, runs, damage;
    struct git_lock *locks;
    size_t lock_count;
    int64_t locked; /* the birth of the one that is held, or 0 */
};

static struct draft **slot_of(struct map *map, const void *pointer)
{
    return map_put(map, hash_bytes(0, &pointer, sizeof pointer));
}

static bool hold_the_same(const struct version *a, const struct version *b)
{
    return a == b || (a->node.mode && b->node.mode && same_content(a, b));
}

static bool is_open(const struct maker *maker, const struct draft *draft)
{
    return draft && draft->marks == maker->marks && draft->damage == maker->damage;
}

static struct draft *begin(struct maker *maker, struct draft first)
{
    struct draft *draft = pool_take(&maker->history.index.pool, sizeof *draft);
    *draft = first;
    draft->after = first.before;
    draft->locks = maker->lock_count;
    draft->marks = maker->marks;
    draft->runs = maker->runs;
    draft->damage = maker->damage;
    maker->drafts = array_grow(maker->drafts, maker->count, sizeof(struct draft *));
    maker->drafts[maker->count++] = *slot_of(&maker->latest, first.track) = draft;
    return draft;
}

/* What a path held before an entry that does not tell. */
static const struct version *assume(const struct maker *maker, const struct draft *last,
                                    const struct entry *entry)
{
    if (last && last->damage == maker->damage)
        return last->after;
    return entry->kind == ENTRY_FOUND && !(entry->flags & ENTRY_EXISTED) ? &no_file : &unknown_file;
}

/* The file has come from another name, so its edit goes on under this one. But a file that was made
 * only to be renamed is just new content for the name that it gets. */
static struct draft *take_move(struct maker *maker, struct draft *draft, struct draft *source)
{
    struct draft moved = *source;
    source->moved = true;
    draft->made = 0;
    if (source->fresh ||
        (source->track->first == &no_file && !source->from && draft->after->node.mode))
        return draft;
    moved.from = source->from ? source->from : source->track;
    moved.since = source->from ? source->since : source->time;
    moved.time = draft->tried > draft->time ? draft->tried : draft->time;
    moved.track = draft->track;
    if (moved.from == moved.track) {
        moved.from = NULL;
        moved.time = moved.since;
    }
    draft->after = draft->before;
    draft->unsettled = false;
    return begin(maker, moved);
}

/* The path has another inode. Work that this displaces stays an edit of its own, since git may have
 * stashed it. */
static struct draft *take_other_file(struct maker *maker, struct draft *draft,
                                     const struct version *seen)
{
    struct draft *source = *slot_of(&maker->holders, seen->inode);
    const struct version *displaced = draft->after->node.mode ? draft->after : draft->removed;
    if (is_open(maker, source) && source->track != draft->track)
        return take_move(maker, draft, source);
    if (displaced && !draft->moved && displaced != draft->before) {
        draft->after = displaced;
        draft->unsettled = false;
        struct draft next = *draft;
        next.before = displaced;
        next.from = NULL;
        next.time = draft->tried;
        draft = begin(maker, next);
    }
    draft->made = draft->tried;
    return draft;
}

/* The draft to which an entry belongs. */
static struct draft *find_draft(struct maker *maker, const struct entry *entry, int64_t offset,
                                const struct version *seen)
{
    struct draft next = {history_find(&maker->history, entry->path), .time = entry->time,
                         .offset = offset, .undo = entry->flags & ENTRY_UNDO};
    struct draft *last = *slot_of(&maker->latest, next.track);
    const bool before = entry->kind == ENTRY_BEFORE,
               tells = before && !(entry->flags & ENTRY_AGAIN);
    next.before = tells ? seen : assume(maker, last, entry);
    if (tells && last && last->unsettled && last->runs == maker->runs &&
        last->damage == maker->damage) {
        last->after = seen; /* the agent had it open all the while */
        last->unsettled = false;
    }
    next.fresh = !next.before->node.mode;
    if (!is_open(maker, last) || (before && !hold_the_same(last->after, next.before)))
        return begin(maker, next);
    next.fresh = last->fresh;
    const bool goes_on =
        last->undo == next.undo && (last->unsettled || last->locks == maker->lock_count);
    return !before || goes_on ? last : begin(maker, next);
}

/* Any call that names the lock again releases it. */
static void take_lock(struct maker *maker, const struct entry *entry)
{
    if (entry->kind == ENTRY_BEFORE && maker->locked)
        *PUSH(maker->locks, maker->lock_count) = (struct git_lock){maker->locked, entry->time};
    maker->locked = entry->kind == ENTRY_BEFORE ? 0 : entry->node.birth;
}

static bool is_gits(const struct maker *maker, const struct draft *draft)
{
    if (!draft->made || draft->undo)
        return false;
    size_t next = draft->locks;
    while (next < maker->lock_count && maker->locks[next].released < draft->made)
        next++;
    return next < maker->lock_count && draft->after->node.birth >= maker->locks[next].birth;
}

static void take_change(struct maker *maker, const struct entry *entry, int64_t offset,
                        const struct version *seen)
{
    struct draft *draft = find_draft(maker, entry, offset, seen);
    if (entry->kind == ENTRY_BEFORE) {
        draft->tried = entry->time;
    } else {
        if (seen->inode && seen->inode != draft->after->inode) {
            draft = take_other_file(maker, draft, seen);
            draft->moved = false;
        }
        if (draft->after->node.mode || seen->node.mode)
            draft->removed = seen->node.mode ? NULL : draft->after;
        draft->after = seen;
    }
    draft->unsettled = entry->kind == ENTRY_BEFORE || entry->flags & ENTRY_OPEN;
    if (draft->after->inode)
        *slot_of(&maker->holders, draft->after->inode) = draft;
    if (strcmp(path_name(entry->path), "index.lock") == 0 && strstr(entry->path, ".git/"))
        take_lock(maker, entry);
}

static void take_entry(const struct entry *entry, int64_t offset, void *data)
{
    struct maker *maker = data;
    const struct version *seen = history_take(&maker->history, entry, offset);
    if (entry->kind == ENTRY_MARK) {
        maker->marks++;
        maker->runs += entry->flags != MARK_CHECKPOINT && entry->flags != MARK_PROMPT;
        maker->locked = 0;
    } else if (entry->flags & ENTRY_NAMELESS) {
        struct draft *draft = seen->inode ? *slot_of(&maker->holders, seen->inode) : NULL;
        if (draft && draft->after->inode == seen->inode)
            draft->after = seen;
    } else if (entry->kind != ENTRY_SAVED && entry->kind != ENTRY_KEEP &&
               !(entry->flags & ENTRY_PARENT)) {
        take_change(maker, entry, offset, seen);
    }
}

static void take_damage(size_t line, bool torn, void *data)
{
    struct maker *maker = data;
    (void)line;
    if (torn && maker->history.live)
        return;
    maker->history.index.damaged = true;
    maker->damage++;
}

static uint64_t content_key(const struct version *version)
{
    const bool known = S_ISREG(version->node.mode) && version->node.size && version->content &&
                       digest_is_known(version->content->digest);
    return known ? hash_bytes(0, &version->content->digest, sizeof(struct digest)) : 0;
}

/* A file that is written anew with the bytes of one that the turn removes has been moved too. */
static void follow_copies(struct maker *maker)
{
    CLEANUP(map_clear) struct map removed = MAP_OF(struct draft *);
    for (size_t i = 0; i < maker->count; i++)
        if (!maker->drafts[i]->after->node.mode && content_key(maker->drafts[i]->before))
            *(struct draft **)map_put(&removed, content_key(maker->drafts[i]->before)) =
                maker->drafts[i];
    for (size_t i = 0; removed.count && i < maker->count; i++) {
        struct draft *draft = maker->drafts[i];
        struct draft *const *source = map_get(&removed, content_key(draft->after));
        if (!source || draft->before->node.mode || (*source)->marks != draft->marks ||
            (*source)->track == draft->track)
            continue;
        draft->before = (*source)->before;
        draft->from = (*source)->from ? (*source)->from : (*source)->track;
        draft->since = (*source)->from ? (*source)->since : (*source)->time;
    }
}

static struct file_state state_of(const struct sums *sums, const struct version *version)
{
    struct file_state state = file_state_of(&version->node);
    if (!version->inode)
        state.type = version == &no_file ? 0 : S_IFREG;
    if (!version->inode || state.type != S_IFREG)
        return state;
    state.digest = version->content->digest;
    state.place = sums_place(sums, state.digest);
    for (const struct saved *it = version->inode->saved; it && !state.blob; it = it->next)
        if (same_content(it->version, version))
            state.blob = it->blob;
    return state;
}

static uint32_t add_name(struct buf *names, const struct track *track)
{
    if (!track)
        return 0;
    const size_t offset = names->size;
    buf_add(names, track->path, strlen(track->path) + 1);
    return (uint32_t)offset;
}

static unsigned fate_of(const struct draft *draft)
{
    const struct track *track = draft->track;
    if (track->kept_at > draft->offset)
        return EDIT_KEPT;
    return track->restored && track->first && still_holds(track_left(track), track_first(track))
               ? EDIT_REVERTED
               : 0;
}

static int write_edits(const struct maker *maker, struct buf *edits, struct buf *names)
{
    AUTO_TURNS struct turns turns = {0};
    const struct sums *sums = &maker->history.index.sums;
    if (maker->count)
        TRY(turns_load(maker->history.context, &turns));
    for (size_t i = 0; i < maker->count && names->size < INT32_MAX; i++) {
        const struct draft *draft = maker->drafts[i];
        const struct version *after = draft->unsettled ? &unknown_file : draft->after;
        const bool known = draft->before != &unknown_file && after != &unknown_file;
        const bool idle = known && !draft->from && versions_are_alike(draft->before, after);
        if (idle && same_inode(&draft->before->node, &after->node))
            continue;
        const struct edit edit = {.before = state_of(sums, draft->before),
                                  .after = state_of(sums, after),
                                  .time = draft->time,
                                  .since = draft->from ? draft->since : draft->time,
                                  .path = add_name(names, draft->track),
                                  .from = add_name(names, draft->from),
                                  .turn = (uint32_t)turns_at(&turns, draft->offset),
                                  .flags = fate_of(draft) | (idle ? EDIT_IDLE : 0) |
                                           (draft->undo ? EDIT_UNDO : 0) |
                                           (is_gits(maker, draft) ? EDIT_BY_GIT : 0)};
        buf_add(edits, &edit, sizeof edit);
    }
    return 0;
}

int edits_make(const struct context *context, struct buf *edits, struct buf *names,
               bool *ret_damaged)
{
    struct maker maker = {.latest = MAP_OF(struct draft *), .holders = MAP_OF(struct draft *)};
    const struct scan scan = {.take = take_entry, .damaged = take_damage, .data = &maker};
    buf_add(names, "", 1);
    int result = history_begin(context, (struct scope){0}, &maker.history);
    if (result == 0)
        result = scan_journal(context->store, &scan);
    if (result == 0) {
        follow_copies(&maker);
        result = write_edits(&maker, edits, names);
    }
    *ret_damaged = maker.damage > 0;
    history_free(&maker.history);
    map_clear(&maker.latest);
    map_clear(&maker.holders);
    free(maker.drafts);
    free(maker.locks);
    return result;
}
