#include "repository/made.h"

#include "base/path.h"
#include "history/choose.h"
#include "repository/install.h"
#include "repository/moves.h"

#include <string.h>

static bool was_moved(const struct repository *repository, const struct checkout *checkout)
{
    for (size_t i = 0; i < repository->part_count; i++)
        if (repository->parts[i].checkout == checkout && repository->parts[i].change->from)
            return true;
    return false;
}

void made_prepare(struct repository *repository)
{
    for (size_t i = 0; i < repository->checkout_count; i++) {
        struct checkout *checkout = &repository->checkouts[i];
        if (checkout->fate != FATE_MADE || repository->unread || repository->unseen ||
            was_moved(repository, checkout))
            continue;
        if (!moves_are_as_left(repository, i))
            checkout->held = "you have worked in it since";
        else
            checkout->swept = install_can_sweep(repository, checkout);
    }
    for (size_t i = 0; i < repository->part_count; i++) {
        const struct part *part = &repository->parts[i];
        const bool is_gits = part->role != GIT_PLAIN && part->role != GIT_OPERATION;
        struct change *change = part->change;
        const bool is_linked =
            *part->checkout->name && strcmp(change->track->path, part->checkout->git_dir) == 0;
        change->sheltered = is_linked
                                ? repository->checkouts->fate == FATE_LASTS
                                : part->role == GIT_OBJECT && part->checkout->fate == FATE_LASTS;
        if (!part->checkout->swept)
            continue;
        change->changed_since &= !is_gits;
        change->swept = strcmp(path_name(change->track->path), "modules") != 0;
    }
}

const char *made_top(const struct repository *repository, const struct checkout *checkout)
{
    const struct change *top =
        checkout->top ? review_find(repository->review, checkout->top) : NULL;
    const bool is_inside = strcmp(path_name(checkout->git_dir), ".git") == 0;
    return !is_inside || (top && top->kind && !S_ISDIR(top->want->node.mode)) ? checkout->top
                                                                              : NULL;
}

static bool is_users_file(const struct change *change)
{
    return change->user_version && !change->folded && S_ISREG(change->want->node.mode);
}

/* With `spare_users`, a version that the user wrote there and the agent replaced still goes back.
 */
static void leave_below(const struct review *review, const char *top, bool spare_users)
{
    for (struct change *it = NULL; top && (it = review_next_below(review, top, it));) {
        if (!it->kind || !it->selected || (spare_users && is_users_file(it)))
            continue;
        it->folded = true;
        it->swept = false;
        if (!it->problem)
            choose_leave(it, PROBLEM_UNIT);
        if (it->from && !it->from->problem)
            choose_leave(it->from, PROBLEM_TIED);
    }
}

void made_hold(struct repository *repository, struct checkout *checkout, const char *why)
{
    checkout->held = why;
    checkout->is_left = true;
    leave_below(repository->review, checkout->git_dir, false);
    leave_below(repository->review, made_top(repository, checkout), checkout->fate == FATE_MADE);
}

static bool has_left_below(const struct review *review, const char *top)
{
    for (struct change *it = NULL; top && (it = review_next_below(review, top, it));)
        if (it->kind && it->selected && it->problem)
            return true;
    return false;
}

static const char *why_held(const struct repository *repository, const struct checkout *checkout,
                            bool built_on)
{
    const struct checkout *common = repository->checkouts;
    if (checkout->held)
        return checkout->held;
    if (built_on)
        return "you have worked in the repository that has it as a submodule";
    for (size_t i = 0; common->fate == FATE_MADE && i < repository->checkout_count; i++)
        if (common[i].held)
            return "another work tree of that repository stays";
    if (has_left_below(repository->review, checkout->git_dir))
        return "you have worked in it since";
    return has_left_below(repository->review, made_top(repository, checkout))
               ? "it holds files that you have changed or added"
               : NULL;
}

bool made_settle(struct repository *repository, bool built_on)
{
    bool any = false;
    for (size_t i = 0; i < repository->checkout_count; i++) {
        struct checkout *checkout = &repository->checkouts[i];
        const char *why = checkout->fate == FATE_MADE && !checkout->is_left
                              ? why_held(repository, checkout, built_on)
                              : NULL;
        if (why)
            made_hold(repository, checkout, why);
        any |= why != NULL;
    }
    return any;
}

static char *name_of(const struct checkout *checkout)
{
    return *checkout->name ? xprintf("work tree %s", path_name(checkout->name))
                           : xstrdup("the repository");
}

static bool has_users_state(const struct repository *repository, size_t checkout)
{
    for (size_t i = 0; i < repository->work.count; i++) {
        const struct git_item *item = &repository->work.item[i];
        if ((item->key.checkout == checkout || checkout == 0) && item->base &&
            !same_value(item->base, item->value))
            return true;
    }
    return false;
}

void made_adopt(struct repository *repository)
{
    for (size_t i = 0; i < repository->checkout_count && !repository->unread; i++) {
        struct checkout *checkout = &repository->checkouts[i];
        if (checkout->fate != FATE_MADE || !checkout->is_left || !has_users_state(repository, i))
            continue;
        AUTO_FREE char *name = name_of(checkout);
        repository_say(repository, NULL, PROBLEM_UNIT, "%s, with all that the agent made in it: %s",
                       name, checkout->held);
        checkout->fate = FATE_LASTS;
        checkout->is_adopted = true;
        checkout->held = NULL;
        checkout->is_left = checkout->swept = false;
    }
}

void made_say(struct repository *repository)
{
    for (size_t i = 0; i < repository->checkout_count; i++) {
        const struct checkout *checkout = &repository->checkouts[i];
        AUTO_FREE char *name = name_of(checkout);
        if (checkout->fate == FATE_LASTS)
            continue;
        if (checkout->is_left)
            repository_say(repository, NULL, PROBLEM_UNIT, "all of %s: %s", name, checkout->held);
        else
            repository_say(repository, NULL, PROBLEM_NONE, "%s %s", name,
                           checkout->fate == FATE_MADE ? "is removed" : "comes back");
    }
    for (size_t i = 0; i < repository->part_count; i++) {
        const struct part *part = &repository->parts[i];
        if (part->checkout->fate == FATE_GONE && !part->checkout->is_left && part->change->problem)
            part->change->folded = false;
    }
}
