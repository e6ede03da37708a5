#include "history/choose.h"

#include "base/error.h"
#include "base/path.h"

bool change_is_due(const struct change *change)
{
    return change->kind && change->selected && !change->problem;
}

static void select_with_renames(struct change *change)
{
    change->selected = true;
    for (struct change *next = change->to; next && !next->selected; next = next->to)
        next->selected = true;
    for (struct change *next = change->from; next && !next->selected; next = next->from)
        next->selected = true;
}

static bool select_below(struct survey *survey, const char *top)
{
    size_t low = 0, high = survey->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (path_compare(survey->changes[middle].track->path, top) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; high < survey->count && path_below(top, survey->changes[high].track->path); high++)
        select_with_renames(&survey->changes[high]);
    return high > low;
}

int choose_paths(struct survey *survey, const struct strings *paths)
{
    if (!paths->count)
        select_below(survey, "/");
    for (size_t i = 0; i < paths->count; i++)
        if (!select_below(survey, paths->item[i]))
            return fail(ENOENT, "this context changed nothing at %s (see agentuser files)",
                        paths->item[i]);
    /* The other name of a renamed directory brings all that is below it. */
    for (size_t i = 0; i < survey->count; i++)
        if (survey->changes[i].parent && survey->changes[i].parent->selected)
            select_with_renames(&survey->changes[i]);
    return 0;
}

/* Half a rename would take a file away and not put it back. A directory is simply made anew. */
static void leave(struct change *change, enum problem problem)
{
    change->problem = problem;
    for (struct change *at = change; at->to && change_is_due(at->to); at = at->to) {
        if (S_ISDIR(at->want->node.mode))
            break;
        at->to->problem = PROBLEM_TIED;
    }
    for (struct change *at = change; at->from && change_is_due(at->from); at = at->from) {
        if (S_ISDIR(at->left->node.mode))
            break;
        at->from->problem = PROBLEM_TIED;
    }
}

static bool is_directory_now(const struct change *change)
{
    return change->hidden || (change->present && S_ISDIR(change->present->node.mode));
}

static void select_directories(struct survey *survey)
{
    for (size_t i = survey->count; i-- > 0;) {
        const struct change *change = &survey->changes[i];
        struct change *parent = change->parent;
        if (change->kind && change->selected && change->want->node.mode && parent && parent->kind &&
            !is_directory_now(parent))
            parent->selected = true;
    }
}

static void leave_changed(struct survey *survey)
{
    for (size_t i = 0; i < survey->count; i++) {
        struct change *change = &survey->changes[i];
        if (!change->kind || !change->selected || change->problem)
            continue;
        if (change->changed_since && !survey->options.force)
            change->problem = PROBLEM_CHANGED;
        else if (change->unsaved)
            change->problem = PROBLEM_UNSAVED;
    }
    for (size_t i = 0; i < survey->count; i++) {
        struct change *change = &survey->changes[i];
        if (change->kind && change->problem)
            leave(change, change->problem);
    }
}

static bool leave_homeless(struct survey *survey)
{
    bool any = false;
    for (size_t i = 0; i < survey->count; i++) {
        struct change *change = &survey->changes[i];
        const struct change *parent = change->parent;
        if (!change_is_due(change) || !change->want->node.mode || !parent ||
            is_directory_now(parent) || (change_is_due(parent) && S_ISDIR(parent->want->node.mode)))
            continue;
        leave(change, PROBLEM_NO_DIRECTORY);
        any = true;
    }
    return any;
}

static bool holds_more(struct survey *survey, const struct change *directory)
{
    struct place place;
    return directory->keeps_names ||
           (cursor_seek(&survey->cursor, directory->track->path, &place) == 0 &&
            place_count(place) > (int)directory->removed);
}

static bool leave_occupied(struct survey *survey)
{
    bool any = false;
    for (size_t i = survey->count; i-- > 0;) {
        struct change *change = &survey->changes[i];
        if (change_is_due(change) && S_ISDIR(change->present->node.mode) &&
            !S_ISDIR(change->want->node.mode) && holds_more(survey, change)) {
            leave(change, PROBLEM_NOT_EMPTY);
            any = true;
        }
        change->removed = 0;
        change->keeps_names = false;
        if (!change_is_due(change) || !change->parent)
            continue;
        if (change->want->node.mode)
            change->parent->keeps_names = true;
        else
            change->parent->removed += change->present->node.mode != 0;
    }
    return any;
}

void choose_revertible(struct survey *survey)
{
    /* One kind of problem can cause the other. Longer chains than this show as the work is done. */
    enum { ROUNDS = 4 };
    select_directories(survey);
    leave_changed(survey);
    for (int round = 0; round < ROUNDS; round++) {
        bool homeless = leave_homeless(survey);
        if (!leave_occupied(survey) && !homeless)
            break;
    }
}
