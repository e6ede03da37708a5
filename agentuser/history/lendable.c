#include "history/lendable.h"

#include "base/error.h"
#include "history/survey.h"

/* A new name for a file of the user's is not the agent's file. */
static bool was_made(const struct change *change)
{
    return change->kind && !change->track->first->node.mode && !change->want->node.mode &&
           !change->changed_since && !change->hidden && !change->problem &&
           change->present->inode && !change->present->inode->base;
}

static bool is_own(struct survey *survey, const struct change *change)
{
    struct place place;
    struct node node;
    if (!was_made(change) || cursor_seek(&survey->cursor, change->track->path, &place) < 0)
        return false;
    if (S_ISDIR(change->present->node.mode))
        return place_count(place) == (int)change->removed;
    return node_stat(place.dirfd, place.name, &node) == 0 &&
           node.links == change->present->inode->names;
}

int history_lendable(const struct context *context, struct strings *ret)
{
    AUTO_HISTORY struct history history = {0};
    AUTO_SURVEY struct survey survey = {0};
    TRY(history_load(context, (struct scope){0}, &history));
    TRY(survey_make(&history, (struct survey_options){0}, &survey));
    for (size_t i = 0; i < survey.count; i++)
        if (was_made(&survey.changes[i]))
            survey.changes[i].present->inode->names++;
    for (size_t i = survey.count; i-- > 0;) {
        struct change *change = &survey.changes[i];
        change->selected = is_own(&survey, change);
        if (change->parent)
            change->parent->removed += change->selected;
    }
    for (size_t i = 0; i < survey.count; i++)
        if (survey.changes[i].selected)
            strings_add(ret, survey.changes[i].track->path);
    return 0;
}
