#include "repository/repositories.h"

#include "base/error.h"
#include "base/path.h"
#include "history/choose.h"
#include "repository/find.h"
#include "repository/install.h"
#include "repository/lasting.h"
#include "repository/made.h"
#include "repository/mirror.h"
#include "repository/timeline.h"

#include <fcntl.h>

#define EACH_SELECTED(it, all)                                                                     \
    for (struct repository * (it) = (all)->item; (it) < (all)->item + (all)->count; (it)++)        \
        if ((it)->selected)

static struct change *pointer_of(const struct repository *repository,
                                 const struct checkout *checkout)
{
    AUTO_FREE char *path = checkout->top ? path_join(checkout->top, ".git") : NULL;
    return path ? review_find(repository->review, path) : NULL;
}

static bool is_named(const struct repository *repository)
{
    const struct review *review = repository->review;
    for (struct change *it = NULL; (it = review_next_below(review, COMMON_DIR(repository), it));)
        if (it->selected)
            return true;
    for (size_t i = 0; i < repository->checkout_count; i++) {
        const struct change *pointer = pointer_of(repository, &repository->checkouts[i]);
        if (pointer && pointer->kind && pointer->selected)
            return true;
    }
    return false;
}

static void select_wholly(struct repository *repository, bool selected)
{
    const struct review *review = repository->review;
    repository->selected = selected;
    for (struct change *it = NULL; (it = review_next_below(review, COMMON_DIR(repository), it));)
        (selected ? choose_one : choose_not)(it);
    for (size_t i = 0; i < repository->checkout_count; i++) {
        struct change *pointer = pointer_of(repository, &repository->checkouts[i]);
        if (pointer)
            (selected ? choose_one : choose_not)(pointer);
    }
}

/* Without its files, a repository that is left would show them all as deleted. */
static void deselect_made(struct repository *repository)
{
    for (size_t i = 0; i < repository->checkout_count; i++) {
        struct checkout *checkout = &repository->checkouts[i];
        const char *top = checkout->fate == FATE_MADE ? made_top(repository, checkout) : NULL;
        const struct change *whole = top ? review_find(repository->review, top) : NULL;
        if (!whole || !whole->selected)
            continue;
        checkout->is_left = true;
        for (struct change *it = NULL; (it = review_next_below(repository->review, top, it));)
            choose_not(it);
    }
}

void repositories_select(struct review *review, bool work_tree, struct repositories *ret)
{
    repositories_find(review, &ret->item, &ret->count);
    for (size_t i = 0; work_tree && i < ret->count; i++)
        deselect_made(&ret->item[i]);
    for (size_t i = 0; i < ret->count; i++)
        if (work_tree || is_named(&ret->item[i]))
            select_wholly(&ret->item[i], !work_tree);
}

void repositories_read(struct repositories *all)
{
    EACH_SELECTED (it, all) {
        if (it->checkouts[0].fate == FATE_GONE)
            continue;
        if (mirror_open(it) < 0 || timeline_fold(it) < 0)
            it->unread = xstrdup(failure());
        it->unseen |= it->review->history->damaged_count > 0;
        made_prepare(it);
    }
}

/* A submodule's commits may be what the user has built on. */
static bool is_built_on(const struct repositories *all, const struct repository *module)
{
    for (const struct repository *it = all->item; it < module; it++)
        if (it->checkouts[0].held && path_below(COMMON_DIR(it), COMMON_DIR(module)))
            return true;
    return false;
}

static void settle_made(struct repositories *all)
{
    for (bool more = true; TAKE(more, false);) {
        EACH_SELECTED (it, all)
            more |= made_settle(it, is_built_on(all, it));
        if (more)
            choose_revertible(all->item->review);
    }
}

void repositories_decide(struct repositories *all)
{
    settle_made(all);
    EACH_SELECTED (it, all) {
        made_adopt(it);
        if (it->checkouts[0].fate == FATE_LASTS)
            lasting_decide(it);
    }
    settle_made(all);
    EACH_SELECTED (it, all)
        made_say(it);
}

bool repositories_have_work(const struct repositories *all)
{
    EACH_SELECTED (it, all) {
        for (size_t i = 0; i < it->stored_count; i++)
            if (it->stored[i].edited)
                return true;
        for (size_t i = 0; i < it->part_count; i++)
            if (lasting_is_newly_aside(it, &it->parts[i]))
                return true;
    }
    return false;
}

int repositories_check(struct repositories *all)
{
    EACH_SELECTED (it, all)
        if (it->git.directory && !it->unread && !mirror_is_current(it))
            return fail(ESTALE,
                        "nothing was changed: git has changed %s meanwhile (run this again)",
                        COMMON_DIR(it));
    return 0;
}

int repositories_begin(struct repositories *all, struct restorer *restorer)
{
    EACH_SELECTED (it, all) {
        for (size_t i = it->checkout_count; i-- > 0;)
            if (it->checkouts[i].swept && !it->checkouts[i].held)
                TRY(install_sweep(it, &it->checkouts[i], restorer));
        for (size_t i = 0; i < it->part_count; i++)
            if (it->parts[i].change->sheltered && change_is_due(it->parts[i].change))
                install_directories(it, restorer, it->parts[i].change->track->path);
    }
    return 0;
}

int repositories_finish(struct repositories *all, struct restorer *restorer)
{
    EACH_SELECTED (it, all) {
        TRY(install_edited(it, restorer));
        for (size_t i = 0; i < it->part_count; i++)
            if (lasting_is_newly_aside(it, &it->parts[i]))
                writer_add(&restorer->writer,
                           (struct entry){.kind = ENTRY_KEEP,
                                          .flags = ENTRY_UNDO | ENTRY_ASIDE,
                                          .path = it->parts[i].change->track->path});
    }
    return 0;
}

void repositories_free(struct repositories *all)
{
    for (size_t i = 0; i < all->count; i++)
        repository_free(&all->item[i]);
    free(all->item);
    *all = (struct repositories){0};
}
