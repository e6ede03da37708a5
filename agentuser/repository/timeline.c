#include "repository/timeline.h"

#include "base/error.h"
#include "base/path.h"
#include "repository/mirror.h"

#include <string.h>

/* A moment of the journal, or a file that was kept beside one. */
struct timeline_event {
    size_t file;
    const struct version *version;
    const struct version *then; /* the outcome of a change whose writer was killed */
    const struct moment *moment;
    bool before, beside;
    size_t next; /* of the same file, or 0 */
};

struct course {
    const struct version *before, *latest; /* both NULL until its first event */
    size_t next;                           /* its next event, or 0 */
    size_t last;                           /* while the events are listed: its latest */
    bool in_span;
    bool doubtful; /* the mirror does not have it as it then was */
};

struct timeline {
    struct repository *repository;
    struct timeline_event *events; /* from 1 */
    size_t event_count;
    struct course *courses; /* one for each stored file */
    size_t course_count;
    const struct moment *last; /* of the span */
    int64_t cut;               /* when someone else is to write one of its files; or 0 */
};

static void add_event(struct timeline *timeline, const char *path, struct timeline_event event)
{
    struct repository *repository = timeline->repository;
    event.file = mirror_file(repository, path_below(COMMON_DIR(repository), path));
    while (!timeline->courses || timeline->course_count <= event.file)
        (void)PUSH(timeline->courses, timeline->course_count);
    struct course *course = &timeline->courses[event.file];
    struct timeline_event *earlier = course->last ? &timeline->events[course->last] : NULL;
    if (event.beside && earlier && earlier->before && !earlier->beside)
        return; /* A change to that file is under way. */
    if (earlier && !earlier->beside && !event.beside && event.moment->resumes)
        earlier->then = event.version;
    *(earlier ? &earlier->next : &course->next) = course->last = timeline->event_count;
    *PUSH(timeline->events, timeline->event_count) = event;
}

static bool is_state(const struct repository *repository, const char *path)
{
    const char *name;
    const struct checkout *checkout = repository_checkout(repository, path, &name);
    const enum git_role role = checkout ? gitdir_role(name) : GIT_PLAIN;
    return (role == GIT_INDEX && !repository->only_refs) ||
           (role == GIT_REFS && !(*checkout->name && strncmp(name, "refs", strlen("refs")) == 0));
}

/* It is read a moment after the change that calls for it, when the agent may have replaced it. */
static bool is_agents(const struct history *history, const struct moment *from,
                      const struct sum *beside)
{
    for (const struct moment *it = from; it < history->moments + history->moment_count; it++)
        if (it->version && !it->before && it->version->node.inode == beside->node.inode &&
            it->version->node.birth == beside->node.birth && !strcmp(it->track->path, beside->path))
            return true;
    return false;
}

static void add_besides(struct timeline *timeline, const struct map *first, const struct moment *at)
{
    struct history *history = timeline->repository->review->history;
    const struct sums *sums = &history->index.sums;
    const size_t *number = map_get(first, hash_bytes(0, &at->time, sizeof at->time));
    for (size_t i = number ? *number - 1 : sums->beside_count;
         i < sums->beside_count && sums->besides[i].number == at->time; i++) {
        const struct sum *beside = &sums->besides[i];
        if (!is_state(timeline->repository, beside->path) || is_agents(history, at, beside))
            continue;
        struct version *version = pool_take(&history->index.pool, sizeof *version);
        *version = (struct version){beside->node, .content = version, .digest = beside->digest};
        version->node.mode = digest_is_known(beside->digest) ? S_IFREG : 0;
        add_event(timeline, beside->path,
                  (struct timeline_event){
                      .version = version, .moment = at, .before = true, .beside = true});
    }
}

static void list_events(struct timeline *timeline)
{
    struct repository *repository = timeline->repository;
    const struct history *history = repository->review->history;
    const struct sums *sums = &history->index.sums;
    const struct moment *start = history->moments, *end = start + history->moment_count;
    CLEANUP(map_clear) struct map first = MAP_OF(size_t);
    for (size_t i = sums->beside_count; i-- > 0;)
        *(size_t *)map_put(&first, hash_bytes(0, &sums->besides[i].number, sizeof(int64_t))) =
            i + 1;
    for (const struct moment *it = start; it < end; it++)
        if (!it->version && is_state(repository, it->track->path))
            start = it + 1; /* The user has kept all before it. */
    (void)PUSH(timeline->events, timeline->event_count);
    for (const struct moment *it = start; it < end; it++) {
        if (!it->version || !is_state(repository, it->track->path))
            continue;
        add_besides(timeline, &first, it);
        add_event(timeline, it->track->path,
                  (struct timeline_event){0, it->version, NULL, it, it->before, false, 0});
    }
    for (size_t i = 0; i < timeline->course_count; i++) {
        const struct change *change = repository->stored[i].change;
        if (timeline->courses[i].last && change && change->present && change->track->unsettled &&
            !change->changed_since)
            timeline->events[timeline->courses[i].last].then = change->present;
    }
}

static bool same_bytes(const struct version *a, const struct version *b)
{
    return S_ISREG(a->node.mode) ? S_ISREG(b->node.mode) && same_content(a, b)
                                 : !S_ISREG(b->node.mode);
}

/* For a file with no event in the span: what it most likely held, or NULL for as it is now. */
static const struct version *guess(const struct timeline *timeline, size_t file, bool *ret_doubtful)
{
    const struct course *course = &timeline->courses[file];
    const struct version *next = course->next ? timeline->events[course->next].version : NULL;
    const struct node *node = next ? &next->node : &timeline->repository->stored[file].node;
    const bool is_later = node->mode && node->mtime > timeline->last->time;
    /* An index from an earlier span says nothing against a HEAD that may have moved since. */
    *ret_doubtful = is_later && (!course->before || timeline->repository->stored[file].is_index);
    return course->before && (is_later || !node->mode) ? course->before : next;
}

static bool is_doubtful(const struct timeline *timeline, const char *directory, const char *name)
{
    const struct stored *file = mirror_find(timeline->repository, directory, name);
    return file && timeline->courses[file - timeline->repository->stored].doubtful;
}

/* What cannot be told of an index counts as nothing staged, which takes nothing from the user. */
static int read_state(struct timeline *timeline, struct state *ret)
{
    struct repository *repository = timeline->repository;
    TRY(mirror_read(repository, ret));
    for (size_t i = 0; i < repository->checkout_count; i++) {
        const char *name = repository->checkouts[i].name;
        const char *head = state_get(ret, HEAD_KEY(i)), *branch = value_target(head);
        if (is_doubtful(timeline, name, "HEAD") || (branch && is_doubtful(timeline, "", branch)))
            state_set(ret, COMMIT_KEY(i), UNKNOWN_VALUE);
        else if (head && !repository->only_refs && mirror_find(repository, name, "index") &&
                 !is_doubtful(timeline, name, "index"))
            (void)state_read_staged(&repository->git, i, name, state_get(ret, COMMIT_KEY(i)), ret);
    }
    return 0;
}

/* A revert stops at what someone else has made of an item since. */
static void pass_over(struct repository *repository, const struct git_item *item)
{
    if (!item->base || same_value(item->base, item->value) ||
        same_value(item->base, UNKNOWN_VALUE) || item->key.kind == ITEM_COMMIT)
        return;
    struct git_item *copy = PUSH(repository->earlier, repository->earlier_count);
    *copy = (struct git_item){.key = item->key, .base = xstrdup(item->base)};
}

/* Once someone else has committed on the branch that the agent chose, HEAD is to stay there. */
static void adopt_heads(struct repository *repository, const struct state *before)
{
    for (size_t i = 0; i < repository->checkout_count; i++) {
        const struct git_item *commit = state_find(&repository->work, COMMIT_KEY(i));
        struct git_item *head = state_find(&repository->work, HEAD_KEY(i));
        const char *at = state_get(before, COMMIT_KEY(i));
        if (commit && head && head->base && at && !same_value(commit->value, at) &&
            !same_value(at, UNKNOWN_VALUE) && !same_value(commit->value, UNKNOWN_VALUE)) {
            pass_over(repository, head);
            replace_value(&head->base, head->value);
        }
    }
}

/* Nor is what was staged before to come back over a path that someone else has committed. */
static void adopt_commits(struct repository *repository, const struct state *before)
{
    for (size_t i = 0; i < repository->checkout_count; i++) {
        const struct git_item *commit = state_find(&repository->work, COMMIT_KEY(i));
        const char *at = state_get(before, COMMIT_KEY(i));
        AUTO_STATE struct state committed = {0};
        if (!commit || !at || same_value(commit->value, at) || same_value(at, UNKNOWN_VALUE) ||
            same_value(commit->value, UNKNOWN_VALUE) ||
            state_read_committed(&repository->git, i, commit->value, at, &committed) < 0)
            continue;
        for (size_t path = 0; path < committed.count; path++) {
            struct git_item *staged = state_find(&repository->work, committed.item[path].key);
            if (staged && staged->base) {
                pass_over(repository, staged);
                replace_value(&staged->base, staged->value);
            }
        }
    }
}

static void fold_item(struct timeline *timeline, const struct git_item *item,
                      const struct state *before, const struct state *after)
{
    struct repository *repository = timeline->repository;
    const struct git_item_key key = item->key;
    const char *old = state_get(before, key), *new = state_get(after, key);
    /* Where the agent left HEAD matters even if it never moved it. */
    const bool is_noted = (key.kind == ITEM_COMMIT || strcmp(key.name, "HEAD") == 0) &&
                          key.kind != ITEM_STAGED &&
                          timeline->last->undo == repository->review->history->scope.redo;
    if ((same_value(old, new) && !is_noted) ||
        (key.kind == ITEM_REF && strncmp(key.name, RESCUE_REFS, strlen(RESCUE_REFS)) == 0))
        return;
    /* Below a pruned stash entry git shows none, so one that shows afterwards need not be new. */
    if (key.kind == ITEM_STASH && state_get(before, REF_KEY("refs/stash")))
        return;
    const struct git_item *known = state_find(&repository->work, key);
    const bool goes_on = known && same_value(known->value, old);
    if (known && !goes_on)
        pass_over(repository, known);
    struct git_item *folded = state_set(&repository->work, key, new);
    if (!goes_on) {
        replace_value(&folded->base, old);
        folded->rank = item->rank;
        folded->since = timeline->last->time;
    }
}

static int show_before(struct timeline *timeline)
{
    struct repository *repository = timeline->repository;
    for (size_t i = 0; i < timeline->course_count; i++) {
        struct course *course = &timeline->courses[i];
        struct stored *file = &repository->stored[i];
        course->doubtful = false;
        const struct version *version =
            course->in_span ? course->before : guess(timeline, i, &course->doubtful);
        if (mirror_show(repository, file, version) == 0)
            continue;
        repository->unseen |=
            course->in_span && !file->is_index && !same_bytes(course->before, course->latest);
        course->doubtful = true;
        TRY(mirror_show(repository, file, NULL));
    }
    return 0;
}

/* A version that is not at hand is passed over, and the next span has that change too. If someone
 * else's comes next, where the agent left it is not known. */
static void show_after(struct timeline *timeline, struct strings *ret_unknown)
{
    struct repository *repository = timeline->repository;
    for (size_t i = 0; i < timeline->course_count; i++) {
        struct course *course = &timeline->courses[i];
        struct stored *file = &repository->stored[i];
        if (!TAKE(course->in_span, false) || same_bytes(course->before, course->latest))
            continue;
        const bool shown = mirror_show(repository, file, course->latest) == 0;
        const struct timeline_event *next = &timeline->events[course->next];
        const bool is_last =
            !course->next || (next->before && !same_bytes(course->latest, next->version));
        course->doubtful = !shown && (file->is_index || is_last);
        if (shown || course->doubtful)
            course->before = course->latest;
        if (course->doubtful && strncmp(file->name, "refs/", strlen("refs/")) == 0 &&
            strcmp(file->name, "refs/stash") != 0)
            strings_add(ret_unknown, file->name);
    }
}

static int close_span(struct timeline *timeline)
{
    AUTO_STATE struct state before = {0}, after = {0};
    CLEANUP(strings_free) struct strings unknown = {0};
    bool changed = false;
    timeline->cut = 0;
    for (size_t i = 0; i < timeline->course_count; i++) {
        const struct course *course = &timeline->courses[i];
        changed |= course->in_span && !same_bytes(course->before, course->latest);
    }
    if (changed) {
        TRY(show_before(timeline));
        TRY(read_state(timeline, &before));
    }
    show_after(timeline, &unknown);
    if (changed)
        TRY(read_state(timeline, &after));
    for (size_t i = 0; i < unknown.count; i++)
        state_set(&after, REF_KEY(unknown.item[i]), UNKNOWN_VALUE);
    adopt_heads(timeline->repository, &before);
    adopt_commits(timeline->repository, &before);
    for (size_t i = 0; i < before.count; i++)
        fold_item(timeline, &before.item[i], &before, &after);
    for (size_t i = 0; i < after.count; i++)
        if (!state_find(&before, after.item[i].key))
            fold_item(timeline, &after.item[i], &before, &after);
    return 0;
}

/* Git commit moves the branch before it replaces the index, so the journal shows the user's index
 * only after the commit that was made from it. */
static void foresee_cut(struct timeline *timeline, const struct course *course)
{
    const struct timeline_event *next = &timeline->events[course->next];
    if (!course->next || !next->before || same_bytes(course->latest, next->version))
        return;
    const int64_t written = next->version->node.mtime;
    if (written > timeline->last->time && (!timeline->cut || written < timeline->cut))
        timeline->cut = written;
}

static int take_event(struct timeline *timeline, const struct timeline_event *event)
{
    struct repository *repository = timeline->repository;
    struct course *course = &timeline->courses[event->file];
    const bool is_new =
        event->before && (!course->latest || !same_bytes(course->latest, event->version));
    if (timeline->last &&
        (timeline->last->epoch != event->moment->epoch || (is_new && course->in_span) ||
         (timeline->cut && timeline->cut < event->moment->time)))
        TRY(close_span(timeline));
    if (is_new || !course->before)
        course->before = event->version;
    /* With no traps, the journal has some outcomes and nothing else. */
    repository->unseen |= !repository->stored[event->file].is_index &&
                          (event->moment->found || (!event->before && !course->latest));
    course->latest = event->then ? event->then : event->version;
    course->next = event->next;
    course->in_span = true;
    timeline->last = event->moment;
    foresee_cut(timeline, course);
    return 0;
}

static int fold(struct timeline *timeline)
{
    struct repository *repository = timeline->repository;
    list_events(timeline);
    while (timeline->course_count < repository->stored_count)
        (void)PUSH(timeline->courses, timeline->course_count);
    for (size_t i = 1; i < timeline->event_count; i++)
        TRY(take_event(timeline, &timeline->events[i]));
    if (timeline->last)
        TRY(close_span(timeline));
    TRY(mirror_reset(repository));
    TRY(mirror_read(repository, &repository->now));
    for (size_t i = 0; !repository->only_refs && i < repository->checkout_count; i++) {
        const char *name = repository->checkouts[i].name;
        if (state_get(&repository->now, HEAD_KEY(i)) && mirror_find(repository, name, "index"))
            TRY(state_read_staged(&repository->git, i, name,
                                  state_get(&repository->now, COMMIT_KEY(i)), &repository->now));
    }
    return 0;
}

int timeline_fold(struct repository *repository)
{
    struct timeline timeline = {.repository = repository};
    const int result = fold(&timeline);
    free(timeline.events);
    free(timeline.courses);
    return result;
}
