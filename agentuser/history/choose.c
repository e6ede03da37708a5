#include "history/choose.h"

#include "base/path.h"

bool change_is_due(const struct change *change)
{
    return change->kind && change->selected && !change->problem;
}

bool change_is_doubtful(const struct review *review, const struct change *change)
{
    const struct track *track = change->track;
    const struct node *node = &change->present->node;
    const struct inode *inode = change->present->inode;
    /* A directory is removed only when it is empty. */
    if (!review->history->damaged_count || !node->mode || S_ISDIR(node->mode))
        return false;
    const struct spell *unsettled = track_unsettled(track);
    if (!inode || (unsettled && !unsettled->undo))
        return true;
    /* The lost line may have shown the user's hand between two changes. */
    const int64_t doubt =
        inode->writer && inode->writer->doubt > track->doubt ? inode->writer->doubt : track->doubt;
    if (track->began < doubt || inode->began < doubt)
        return true;
    if (change->from || change_is_in_place(change) || review->history->scope.redo)
        return false;
    /* Or that the file came from another name, or that the user kept it. */
    return (doubt && node->birth < doubt) ||
           (!change->want->node.mode && S_ISREG(node->mode) && !change->tagged);
}

void choose_one(struct change *change)
{
    change->selected = true;
    change->implied = false;
    for (struct change *next = change->to; next && !next->selected; next = next->to)
        next->selected = true;
    for (struct change *next = change->from; next && !next->selected; next = next->from)
        next->selected = true;
}

void choose_not(struct change *change)
{
    change->selected = false;
    if (change->from)
        change->from->selected = false;
    for (struct change *above = change->parent; above && change->kind && change->present->node.mode;
         above = above->parent)
        if (above->kind && !above->want->node.mode)
            above->selected = false;
}

static bool is_below(const struct review *review, size_t index, const char *top)
{
    return index < review->count && path_below(top, review->changes[index].track->path);
}

bool choose_knows(const struct review *review, const char *path)
{
    return is_below(review, review_first_from(review, path), path);
}

static void select_below(struct review *review, const char *top)
{
    for (size_t i = review_first_from(review, top); is_below(review, i, top); i++)
        choose_one(&review->changes[i]);
}

void choose_paths(struct review *review, const struct strings *paths)
{
    if (!paths->count)
        select_below(review, "/");
    for (size_t i = 0; i < paths->count; i++)
        select_below(review, paths->item[i]);
    /* The other name of a renamed directory brings all that is below it. */
    for (size_t i = 0; i < review->count; i++)
        if (review->changes[i].parent && review->changes[i].parent->selected)
            choose_one(&review->changes[i]);
}

/* Whether its file went over another, and has since been replaced there in turn. */
static bool is_parted(const struct change *change)
{
    const struct version *there = change->to->present;
    return change->to->kind != CHANGE_RENAMED && change->to->changed_since &&
           there->inode != change->want->inode && !same_content(there, change->want);
}

/* Whether its file went over a version of the user's that a forced revert would pass by. */
static bool covers_user_version(const struct change *change)
{
    return change->to->user_version && S_ISREG(change->to->want->node.mode);
}

/* Half a rename would take a file away and not put it back. A directory is simply made anew. */
void choose_leave(struct change *change, enum problem problem)
{
    const enum problem tied = problem == PROBLEM_EXEMPT ? problem : PROBLEM_TIED;
    change->problem = problem;
    for (struct change *at = change; at->to && change_is_due(at->to); at = at->to) {
        if (S_ISDIR(at->want->node.mode) || is_parted(at) || covers_user_version(at))
            break;
        at->to->problem = tied;
    }
    for (struct change *at = change; at->from && change_is_due(at->from); at = at->from) {
        if (S_ISDIR(at->left->node.mode))
            break;
        at->from->problem = tied;
    }
}

static bool is_directory_now(const struct change *change)
{
    return change->hidden || (change->present && S_ISDIR(change->present->node.mode));
}

static void select_directories(struct review *review)
{
    for (size_t i = review->count; i-- > 0;) {
        const struct change *change = &review->changes[i];
        struct change *parent = change->parent;
        if (change->kind && change->selected && change->want->node.mode && parent && parent->kind &&
            !parent->selected && !is_directory_now(parent))
            parent->selected = parent->implied = true;
    }
}

static void leave_changed(struct review *review)
{
    for (size_t i = 0; i < review->count; i++) {
        struct change *change = &review->changes[i];
        if (!change->kind || !change->selected || change->problem)
            continue;
        if (change_is_exempt(change))
            change->problem = PROBLEM_EXEMPT;
        else if (change->changed_since && !change->accepted && !review->options.force)
            change->problem = PROBLEM_CHANGED;
        else if (change->unsaved)
            change->problem = change->corrupt ? PROBLEM_CORRUPT : PROBLEM_UNSAVED;
        else if (!review->options.force && change_is_doubtful(review, change))
            change->problem = PROBLEM_DAMAGED;
    }
    for (size_t i = 0; i < review->count; i++) {
        struct change *change = &review->changes[i];
        if (change->kind && change->problem)
            choose_leave(change, change->problem);
    }
}

static bool leave_homeless(struct review *review)
{
    bool any = false;
    for (size_t i = 0; i < review->count; i++) {
        struct change *change = &review->changes[i];
        const struct change *parent = change->parent;
        if (!change_is_due(change) || !change->want->node.mode || !parent || change->sheltered ||
            is_directory_now(parent) || (change_is_due(parent) && S_ISDIR(parent->want->node.mode)))
            continue;
        choose_leave(change, PROBLEM_NO_DIRECTORY);
        any = true;
    }
    return any;
}

static bool holds_more(struct review *review, const struct change *directory)
{
    struct dir_entry place;
    return directory->keeps_names ||
           (!directory->swept &&
            cursor_seek(&review->cursor, directory->track->path, &place) == 0 &&
            dir_entry_count(place) > (int)directory->removed);
}

static bool leave_occupied(struct review *review)
{
    bool any = false;
    for (size_t i = review->count; i-- > 0;) {
        struct change *change = &review->changes[i];
        if (change_is_due(change) && S_ISDIR(change->present->node.mode) &&
            !S_ISDIR(change->want->node.mode) && holds_more(review, change)) {
            choose_leave(change, PROBLEM_NOT_EMPTY);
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

/* The new name of a directory stays while its old one is taken. */
static bool leave_unrenamed(struct review *review)
{
    bool any = false;
    for (size_t i = 0; i < review->count; i++) {
        struct change *change = &review->changes[i];
        if (change_is_due(change) && change->kind == CHANGE_RENAMED && change->from->problem) {
            change->problem = PROBLEM_TIED;
            any = true;
        }
    }
    return any;
}

/* A directory that is not due for its own sake is made only if something goes into it. */
static void leave_needless(struct review *review)
{
    for (size_t i = review->count; i-- > 0;) {
        struct change *change = &review->changes[i];
        if (change_is_due(change) && S_ISDIR(change->want->node.mode) && !change->keeps_names) {
            if (change->implied)
                change->selected = change->implied = false;
            else if (change_is_old_name(change) && change->to->problem)
                change->problem = PROBLEM_TIED;
        }
        change->keeps_names = false;
        if (change_is_due(change) && change->want->node.mode && change->parent)
            change->parent->keeps_names = true;
    }
}

void choose_revertible(struct review *review)
{
    /* One kind of problem can cause the other. Longer chains than this show as the work is done. */
    enum { ROUNDS = 4 };
    select_directories(review);
    leave_changed(review);
    for (int round = 0; round < ROUNDS; round++) {
        bool any = leave_homeless(review);
        any |= leave_unrenamed(review);
        if (!leave_occupied(review) && !any)
            break;
    }
    leave_needless(review);
}
