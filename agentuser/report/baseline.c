#include "report/baseline.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "history/content.h"
#include "history/scan.h"
#include "store/active.h"
#include "store/family.h"
#include "store/lookup.h"

#include <fcntl.h>
#include <string.h>

enum { MOST_ANCESTORS = 8 };

/* A context whose journal may have the path. */
struct baseline_source {
    struct context context;
    bool is_kin, is_tried;
    struct history history;
    struct review own, *review;
};

struct origin {
    struct review *review; /* NULL if no agent has changed it */
    const struct track *track;
    struct node now; /* in that case */
};

/* Takes the context over. */
static void add_source(struct baseline *it, struct context *context, bool is_kin)
{
    for (size_t i = 0; i < it->count; i++)
        if (strcmp(it->sources[i]->context.uuid, context->uuid) == 0)
            return;
    struct baseline_source *source = xcalloc(1, sizeof *source);
    source->context = TAKE(*context, (struct context){0});
    source->is_kin = is_kin;
    it->sources = array_grow(it->sources, it->count, sizeof(void *));
    it->sources[it->count++] = source;
}

static void add_kin(struct baseline *it)
{
    const struct history *history = it->review->history;
    const struct context *context = history->context;
    struct node store;
    AUTO_PLAN struct plan plan = {0};
    AUTO_FAMILY struct family family = {0};
    it->since = context->started;
    if (node_stat(AT_FDCWD, context->store, &store) == 0 && store.birth && store.birth < it->since)
        it->since = store.birth; /* It was resumed. */
    it->is_unwatched = context_load_plan(context, &plan) < 0 || !plan.undo;

    struct context self = {.store = xstrdup(context->store)};
    memcpy(self.uuid, context->uuid, UUID_SIZE);
    add_source(it, &self, true);
    if (!history->scope.since && !history->scope.until && !history->scope.redo)
        it->sources[0]->review = it->review;
    const char *parent = context->parent;
    for (int depth = 0; parent && depth < MOST_ANCESTORS; depth++) {
        AUTO_CONTEXT struct context above = {0};
        if (context_find(parent, &above) < 0)
            break;
        add_source(it, &above, true);
        parent = it->sources[it->count - 1]->context.parent;
    }
    (void)family_load(context, &family);
    for (size_t i = 0; i < family.count; i++)
        add_source(it, &family.member[i], true);
}

static void add_later(struct baseline *it)
{
    struct context *all = NULL;
    size_t count = 0;
    if (TAKE(it->has_later, true) || active_list(&all, &count) < 0)
        return;
    for (size_t i = 0; i < count; i++) {
        struct node journal;
        AUTO_FREE char *path = path_join(all[i].store, JOURNAL_NAME);
        if (node_stat(AT_FDCWD, path, &journal) == 0 && journal.mtime >= it->since)
            add_source(it, &all[i], false);
    }
    context_list_free(all, count);
}

static const struct track *changed_in(struct baseline_source *source, const char *path)
{
    const struct strings tops = {(char *[]){(char *)path, NULL}, 1};
    if (!source->review && !source->is_tried &&
        (source->is_kin || scan_may_name(source->context.store, &tops))) {
        source->is_tried = true;
        if (history_load(&source->context, (struct scope){0}, &source->history) == 0 &&
            review_make(&source->history, (struct review_options){.glance = true}, &source->own) ==
                0)
            source->review = &source->own;
    }
    const struct track *track = source->review ? history_find(source->review->history, path) : NULL;
    return track && track_first(track) ? track : NULL;
}

/* Of relatives, the first to change it. */
static struct origin find_origin(struct baseline *it, const char *path)
{
    struct origin origin = {0};
    if (!it->count)
        add_kin(it);
    for (size_t i = 0; i < it->count && it->sources[i]->is_kin; i++) {
        const struct track *track = changed_in(it->sources[i], path);
        if (track && (!origin.track || track->began < origin.track->began))
            origin = (struct origin){.review = it->sources[i]->review, .track = track};
    }
    if (origin.track || cursor_look(&it->review->cursor, path, false, NULL, &origin.now) < 0)
        return origin;
    const struct node *now = &origin.now;
    if (!now->mode || (S_ISDIR(now->mode) && now->birth ? now->birth : now->changed) < it->since)
        return origin;
    add_later(it);
    for (size_t i = 0; i < it->count && !origin.track; i++) {
        origin.track = changed_in(it->sources[i], path);
        origin.review = origin.track ? it->sources[i]->review : NULL;
    }
    return origin;
}

unsigned baseline_mode(struct baseline *baseline, const char *path)
{
    const struct origin origin = find_origin(baseline, path);
    return origin.track ? track_first(origin.track)->node.mode : origin.now.mode;
}

int baseline_read(struct baseline *baseline, const char *path, struct buf *out)
{
    struct dir_entry place;
    const struct origin origin = find_origin(baseline, path);
    const struct version *first = origin.track ? track_first(origin.track) : NULL;
    buf_text(out, "");
    if (first == &unknown_file)
        return -ENODATA;
    if (!S_ISREG(first ? first->node.mode : origin.now.mode))
        return -ENOENT;
    int result = -ENODATA;
    if (first) {
        result = content_read(origin.review, review_find(origin.review, path), first, out);
    } else if (!(baseline->is_unwatched && origin.now.mtime >= baseline->since) &&
               cursor_seek(&baseline->review->cursor, path, &place) == 0) {
        AUTO_CLOSE int fd = dir_entry_peek(place, &origin.now);
        result = fd < 0 ? fd : read_all(fd, CONTENT_LIMIT, out);
    }
    return result == -ENOENT ? -ENODATA : result;
}

bool baseline_differs(struct baseline *baseline, const char *path)
{
    return find_origin(baseline, path).track != NULL;
}

void baseline_free(struct baseline *baseline)
{
    for (size_t i = 0; i < baseline->count; i++) {
        review_free(&baseline->sources[i]->own);
        history_free(&baseline->sources[i]->history);
        context_free(&baseline->sources[i]->context);
        free(baseline->sources[i]);
    }
    free(baseline->sources);
    *baseline = (struct baseline){0};
}
