#include "history/changers.h"

#include <string.h>

static void add_turn(struct changer *changer, unsigned turn)
{
    size_t at = changer->turn_count;
    while (at > 0 && changer->turns[at - 1] > turn)
        at--;
    if (!turn || (at > 0 && changer->turns[at - 1] == turn))
        return;
    *PUSH(changer->turns, changer->turn_count) = 0;
    memmove(changer->turns + at + 1, changer->turns + at,
            (changer->turn_count - 1 - at) * sizeof turn);
    changer->turns[at] = turn;
}

static int oldest_first(const void *a, const void *b)
{
    const struct changer *x = a, *y = b;
    return (x->time > y->time) - (x->time < y->time);
}

void changers_of(const struct past *past, const struct steps *steps, struct changers *ret)
{
    *ret = (struct changers){.item = xcalloc(past->count + 1, sizeof *ret->item)};
    for (size_t i = 0; i < steps->count; i++) {
        const struct step step = steps->item[i];
        struct changer *changer = &ret->item[step.edits - past->edits];
        if (step.edit->flags & (EDIT_UNDO | EDIT_IDLE))
            continue;
        if (!changer->context)
            *changer = (struct changer){step.edits->context, .kept = true, .reverted = true};
        changer->kept &= (step.edit->flags & EDIT_KEPT) != 0;
        changer->reverted &= (step.edit->flags & EDIT_REVERTED) != 0;
        if (step.edit->time > changer->time)
            changer->time = step.edit->time;
        add_turn(changer, step.edit->turn);
    }
    for (size_t i = 0; i < past->count; i++)
        if (ret->item[i].context)
            ret->item[ret->count++] = ret->item[i];
    qsort(ret->item, ret->count, sizeof *ret->item, oldest_first);
}

void changers_free(struct changers *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->item[i].turns);
    free(list->item);
    *list = (struct changers){0};
}
