#include "repository/repository.h"

#include "base/path.h"
#include "history/choose.h"

#include <fcntl.h>
#include <stdarg.h>

struct checkout *repository_checkout(const struct repository *repository, const char *path,
                                     const char **ret_name)
{
    for (size_t i = repository->checkout_count; i-- > 0;)
        if ((*ret_name = path_below(repository->checkouts[i].git_dir, path)))
            return &repository->checkouts[i];
    return NULL;
}

bool checkout_has(const struct checkout *checkout, const char *name)
{
    AUTO_FREE char *path = path_join(checkout->git_dir, name);
    struct node node;
    return node_stat(AT_FDCWD, path, &node) == 0 && node.mode;
}

void repository_say(struct repository *repository, const struct git_item *item,
                    enum problem problem, const char *format, ...)
{
    struct git_line *line = PUSH(repository->lines, repository->line_count);
    va_list values;
    va_start(values, format);
    if (vasprintf(&line->text, format, values) < 0)
        abort();
    va_end(values);
    line->problem = problem;
    if (!item)
        return;
    const bool is_stash = item->key.kind == ITEM_STASH;
    if (item->key.kind == ITEM_STAGED)
        return;
    line->ref = xstrdup(is_stash ? "refs/stash" : item->key.name);
    replace_value(&line->from, is_stash && item->value ? item->key.name : item->value);
    replace_value(&line->to, is_stash && item->base ? item->key.name : item->base);
}

void repository_unsay(struct repository *repository)
{
    while (repository->line_count > 0) {
        struct git_line *line = &repository->lines[--repository->line_count];
        free(line->ref);
        free(line->from);
        free(line->to);
        free(line->text);
    }
    free_at(&repository->lines);
}

static void spare_one(struct change *change)
{
    change->aside = true;
    change->selected = false;
    change->problem = PROBLEM_NONE;
}

void repository_spare(const struct repository *repository, struct change *change)
{
    if (!change->aside && change->folded) {
        spare_one(change);
        for (struct change *end = change->to; end && !end->aside && end->folded; end = end->to)
            spare_one(end);
    }
    for (struct change *end = change->from; end && !end->aside && end->folded; end = end->from)
        spare_one(end);
    if (!change->present || !change->present->node.mode)
        return;
    for (struct change *above = change->parent;
         above && path_below(COMMON_DIR(repository), above->track->path); above = above->parent)
        if (above->kind && !above->want->node.mode)
            spare_one(above);
}

void repository_free(struct repository *repository)
{
    strings_free(&repository->committers);
    for (size_t i = 0; i < repository->checkout_count; i++) {
        free(repository->checkouts[i].git_dir);
        free(repository->checkouts[i].top);
    }
    for (size_t i = 0; i < repository->stored_count; i++) {
        free(repository->stored[i].name);
        buf_free(&repository->stored[i].bytes);
    }
    for (size_t i = 0; i < repository->earlier_count; i++)
        free(repository->earlier[i].base);
    free(repository->earlier);
    repository_unsay(repository);
    free(repository->checkouts);
    free(repository->parts);
    free(repository->stored);
    free(repository->unread);
    map_clear(&repository->stored_index);
    state_free(&repository->now);
    state_free(&repository->work);
    state_free(&repository->goal);
    git_stop(&repository->git);
}
