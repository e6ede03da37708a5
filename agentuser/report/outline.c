#include "report/outline.h"

#include "base/path.h"
#include "guard/match.h"
#include "history/gitdir.h"
#include "report/changes.h"
#include "report/guarded.h"
#include "report/ignored.h"
#include "terminal/output.h"

#include <fnmatch.h>
#include <string.h>

/* More ignored files, or more ignored directories, than this in one directory share a line. */
enum { MOST_SIBLINGS = 8 };

struct outline_item {
    enum sort sort;
    size_t top; /* as from ignored_top */
};

struct fold {
    char *path;
    bool is_directory;
    size_t counts[CHANGE_KINDS];
};

struct sorting {
    const struct context *context;
    struct ignored ignored;
    struct guards guards;
    struct strings exposed;
    const struct strings *named;
};

/* A guarded name on the way to where the run started guards nothing, as in ~/.codex/worktrees. */
static bool is_guarded(const struct sorting *sorting, const char *path, unsigned mode)
{
    const char *started = sorting->context->directory;
    size_t shared = 0;
    for (size_t i = 0; path[i] && (i == 0 || path[i - 1] == started[i - 1]); i++)
        shared = path[i] == '/' && (started[i] == '/' || !started[i]) ? i : shared;
    return path_is_among(&sorting->exposed, path) ||
           (!S_ISDIR(mode) && guards_match(&sorting->guards, path, shared, mode));
}

static size_t top_of(struct sorting *sorting, const struct change *change)
{
    const char *path = change->track->path;
    const unsigned old = change->want->node.mode, mode = change->left->node.mode ?: old;
    const size_t top = ignored_top(&sorting->ignored, path, change_is_directory(change), old != 0);
    return top && !is_guarded(sorting, path, mode) ? top : 0;
}

/* Whether git does not write such a file in its daily work. `name` is relative to a .git. */
static bool is_foreign(const struct change *change, const char *name)
{
    static const char *const known[] = {"modules", "worktrees", "config", "description",
                                        "hooks/*.sample"};
    if (change_is_directory(change) || gitdir_role(name) != GIT_PLAIN)
        return false;
    for (size_t i = 0; i < COUNT(known); i++)
        if (fnmatch(known[i], name, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return false;
    return change->kind != CHANGE_CREATED || strcmp(name, "info/exclude") != 0;
}

/* The length of the .git directory whose bookkeeping it is, or 0. */
static size_t git_top_of(const struct sorting *sorting, const struct change *change)
{
    const char *path = change->track->path, *inside = strstr(path, "/.git/");
    if (!inside && !(strcmp(path_name(path), ".git") == 0 && change_is_directory(change)))
        return 0;
    const size_t size = inside ? (size_t)(inside - path) + strlen("/.git") : strlen(path);
    if (inside && is_foreign(change, path + size + 1))
        return 0;
    if (change_is_gits_own(sorting->context, &sorting->exposed, change))
        return size;
    /* Where a project had none, all of it is guarded, but only what may run waits or is exposed. */
    AUTO_FREE char *top = xmemdup(path, size);
    const bool is_own = (!inside || strings_has(&sorting->context->guarded, top)) &&
                        change->kind != CHANGE_RENAMED &&
                        !change_is_exposed(sorting->context, &sorting->exposed, change);
    return is_own ? size : 0;
}

static bool is_named(const struct sorting *sorting, const char *path, size_t top)
{
    for (size_t i = 0; sorting->named && i < sorting->named->count; i++)
        if (strlen(sorting->named->item[i]) >= top && path_below(sorting->named->item[i], path))
            return true;
    return false;
}

/* A file that came from where it counted, or went there, still counts. */
static struct outline_item sort_change(struct sorting *sorting, const struct change *change)
{
    const size_t in_git = git_top_of(sorting, change);
    size_t top = top_of(sorting, change);
    if (top && change->kind == CHANGE_RENAMED && !top_of(sorting, change->from))
        top = 0;
    const bool is_gits = in_git && (!top || top >= in_git);
    top = is_gits ? in_git : top;
    if (!top || is_named(sorting, change->track->path, top))
        return (struct outline_item){SORT_SOURCE, 0};
    return (struct outline_item){is_gits ? SORT_GIT : SORT_IGNORED, top};
}

struct outline outline_make(struct review *review, const struct strings *named,
                            bool (*may_read)(const char *path))
{
    const struct context *context = review->history->context;
    struct sorting sorting = {context, ignored_start(review, may_read), .named = named};
    struct outline outline = {review, xcalloc(review->count, sizeof *outline.items)};
    if (!review->count)
        return outline;
    exposed_paths(context, &sorting.exposed);
    for (size_t i = 0; i < context->guarded.count; i++)
        guards_add(&sorting.guards, context->guarded.item[i]);
    for (size_t i = 0; i < review->count; i++)
        if (review->changes[i].kind)
            outline.items[i] = sort_change(&sorting, &review->changes[i]);
    ignored_free(&sorting.ignored);
    guards_free(&sorting.guards);
    strings_free(&sorting.exposed);
    return outline;
}

void outline_free(struct outline *outline)
{
    free_at(&outline->items);
}

enum sort outline_sort(const struct outline *outline, const struct change *change)
{
    return outline->items[change - outline->review->changes].sort;
}

void folds_add(struct folds *folds, const struct outline *outline, const struct change *change)
{
    const struct outline_item *item = &outline->items[change - outline->review->changes];
    const char *path = change->track->path;
    if (item->sort == SORT_GIT) {
        folds->in_git[change->kind]++;
        return;
    }
    struct fold *fold = folds->count ? &folds->item[folds->count - 1] : NULL;
    if (!fold || strncmp(fold->path, path, item->top) != 0 || fold->path[item->top]) {
        fold = PUSH(folds->item, folds->count);
        fold->path = xmemdup(path, item->top);
    }
    fold->is_directory |= path[item->top] || change_is_directory(change);
    fold->counts[change->kind]++;
}

static char *describe_counts(const size_t counts[CHANGE_KINDS], const char *const *words)
{
    struct buf text = {0};
    for (int kind = CHANGE_CREATED; kind < CHANGE_KINDS; kind++)
        if (counts[kind])
            buf_printf(&text, "%s%zu %s", text.size ? ", " : "", counts[kind],
                       words ? words[kind] : change_word(kind));
    return text.data;
}

struct siblings {
    size_t count, counts[CHANGE_KINDS];
    bool is_told;
};

static struct siblings *siblings_of(struct map *all, const struct fold *fold)
{
    const size_t stem = (size_t)(path_name(fold->path) - fold->path);
    return map_put(all, hash_bytes(fold->is_directory, fold->path, stem));
}

void folds_describe(const struct folds *folds, const char *const *words, struct strings *out)
{
    CLEANUP(map_clear) struct map all = MAP_OF(struct siblings);
    for (size_t i = 0; i < folds->count; i++) {
        struct siblings *siblings = siblings_of(&all, &folds->item[i]);
        siblings->count++;
        for (int kind = 0; kind < CHANGE_KINDS; kind++)
            siblings->counts[kind] += folds->item[i].counts[kind];
    }
    for (size_t i = 0; i < folds->count; i++) {
        const struct fold *fold = &folds->item[i];
        struct siblings *siblings = siblings_of(&all, fold);
        const bool is_many = siblings->count > MOST_SIBLINGS;
        if (is_many && TAKE(siblings->is_told, true))
            continue;
        AUTO_FREE char *path = short_path(fold->path);
        AUTO_FREE char *counts = describe_counts(is_many ? siblings->counts : fold->counts, words);
        AUTO_FREE char *more =
            is_many ? xprintf(" and %zu beside it", siblings->count - 1) : xstrdup("");
        AUTO_FREE char *line =
            xprintf("%s%s%s (%s)", path, fold->is_directory ? "/" : "", more, counts);
        strings_add(out, line);
    }
}

char *folds_describe_git(const struct folds *folds)
{
    return describe_counts(folds->in_git, NULL);
}

void folds_free(struct folds *folds)
{
    for (size_t i = 0; i < folds->count; i++)
        free(folds->item[i].path);
    free(folds->item);
    *folds = (struct folds){0};
}
