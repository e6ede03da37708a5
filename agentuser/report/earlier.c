#include "report/earlier.h"

#include "base/path.h"
#include "guard/waiting.h"
#include "store/active.h"
#include "terminal/output.h"

#include <string.h>

static bool has_work(const struct review *review)
{
    for (const struct change *it = review->changes; it < review->changes + review->count; it++)
        if (change_is_listed(it) && !strstr(it->track->path, "/.git/"))
            return true;
    return false;
}

static bool has_changes(const struct context *context)
{
    AUTO_HISTORY struct history history = {0};
    AUTO_REVIEW struct review review = {0};
    AUTO_WAITING struct waiting waiting = {0};
    (void)waiting_load(context->store, WAITING_NAME, &waiting);
    for (size_t i = 0; i < waiting.count; i++)
        if (!waiting.item[i].dropped)
            return true;
    if (history_load(context, (struct scope){0}, &history) < 0 ||
        review_make(&history, (struct review_options){.glance = true, .lent = history.live},
                    &review) < 0)
        return false;
    return has_work(&review);
}

void earlier_say(const struct review *review, const char *command)
{
    const struct context *context = review->history->context;
    const struct scope scope = review->history->scope;
    struct context *all = NULL;
    size_t count = 0;
    if (scope.since || scope.until || scope.redo || has_work(review) || context->parent ||
        !path_is_clean(context->directory) || active_list(&all, &count) < 0)
        return;
    for (size_t i = count; i-- > 0;) {
        const struct context *other = &all[i];
        if (strcmp(other->uuid, context->uuid) == 0 || !path_is_clean(other->directory) ||
            !path_below(context->directory, other->directory) || !has_changes(other))
            continue;
        AUTO_FREE char *label = context_label(other), *started = local_time(other->started);
        say("the latest context here with changes is %s, of %s (agentuser %s %s)", label, started,
            command, label);
        break;
    }
    context_list_free(all, count);
}
