#include "report/changers.h"

#include "base/path.h"
#include "terminal/output.h"

enum { MOST_NAMED = 5 };

char *changer_turns(const struct changer *changer)
{
    struct buf text = {0};
    const unsigned *turns = changer->turns;
    for (size_t first = 0, last = 0; first < changer->turn_count; first = ++last) {
        while (last + 1 < changer->turn_count && turns[last + 1] == turns[last] + 1)
            last++;
        buf_printf(&text, "%s%u", first ? "," : "", turns[first]);
        if (last > first)
            buf_printf(&text, "..%u", turns[last]);
    }
    return text.data ? text.data : xstrdup("-");
}

char *changers_text(const struct changers *list)
{
    struct buf text = {0};
    buf_text(&text, "");
    for (size_t i = 0; i < list->count && i < MOST_NAMED; i++) {
        const struct changer *changer = &list->item[list->count - 1 - i];
        AUTO_FREE char *label = context_label(changer->context);
        buf_printf(&text, "%s%s%s", i ? ", " : "", label, changer->reverted ? " (reverted)" : "");
    }
    if (list->count > MOST_NAMED)
        buf_printf(&text, " and %zu more", list->count - MOST_NAMED);
    return text.data;
}

bool say_gaps(const struct past *past, const char *path)
{
    for (size_t i = 0; i < past->count; i++) {
        const struct context *context = &past->contexts[i];
        if (!past->edits[i].damaged || !path_is_clean(context->directory) ||
            !(path_below(context->directory, path) || path_below(path, context->directory)))
            continue;
        AUTO_FREE char *label = context_label(context);
        say("the journal of %s is damaged, so some of its changes may be lacking", label);
    }
    for (size_t i = 0; i < past->failures.count; i++)
        say("%s", past->failures.item[i]);
    return past->failures.count > 0;
}
