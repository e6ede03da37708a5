#include "history/lendable.h"

#include "base/error.h"
#include "history/review.h"

/* A new name for a file of the user's is not the agent's file. */
static bool was_made(const struct change *change)
{
    return change->kind && !change->track->first->node.mode && !change->want->node.mode &&
           !change->changed_since && !change->hidden && !change->problem &&
           change->present->inode && !change->present->inode->base;
}

static bool is_own(struct review *review, const struct change *change)
{
    struct dir_entry place;
    struct node node;
    if (!was_made(change) || cursor_seek(&review->cursor, change->track->path, &place) < 0)
        return false;
    if (S_ISDIR(change->present->node.mode))
        return dir_entry_count(place) == (int)change->removed;
    return node_stat(place.dirfd, place.name, &node) == 0 &&
           node.links == change->present->inode->names;
}

int history_lendable(const struct context *context, struct strings *ret)
{
    AUTO_HISTORY struct history history = {0};
    AUTO_REVIEW struct review review = {0};
    TRY(history_load(context, (struct scope){0}, &history));
    TRY(review_make(&history, (struct review_options){0}, &review));
    for (size_t i = 0; i < review.count; i++)
        if (was_made(&review.changes[i]))
            review.changes[i].present->inode->names++;
    for (size_t i = review.count; i-- > 0;) {
        struct change *change = &review.changes[i];
        change->selected = is_own(&review, change);
        if (change->parent)
            change->parent->removed += change->selected;
    }
    for (size_t i = 0; i < review.count; i++)
        if (review.changes[i].selected)
            strings_add(ret, review.changes[i].track->path);
    return 0;
}
