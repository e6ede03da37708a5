#include "history/keep_waiting.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "guard/config.h"
#include "guard/veil.h"
#include "history/review.h"

#include <fcntl.h>

void waiting_select(struct waiting *list, const struct strings *paths, int64_t since,
                    int64_t dropped)
{
    for (struct waiting_file *it = list->item; it < list->item + list->count; it++)
        it->selected = it->dropped == dropped && it->time >= since &&
                       (!paths->count || path_is_among(paths, it->path)) &&
                       !(dropped && waiting_find(list, it->path));
}

size_t waiting_count_selected(const struct waiting *list)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++)
        count += list->item[i].selected;
    return count;
}

bool waiting_knows(const struct waiting *list, const char *path)
{
    for (size_t i = 0; i < list->count; i++)
        if (path_below(path, list->item[i].path))
            return true;
    return false;
}

int waiting_apply(const struct waiting_file *file)
{
    const char *path = file->path;
    AUTO_SNAPSHOT struct snapshot real = {0}, now = {0}, next = {0};
    int result = snapshot_read(AT_FDCWD, path, &real);
    if (result < 0)
        return fail(result, "%m");
    const bool is_config = config_is_named(path);
    snapshot_set(&now, &real);
    const bool is_veiled = is_config && veil(&now, &file->base);
    if (snapshot_same(&now, &file->mine) && !snapshot_is_empty(&now))
        return 0;
    if (!file->base.mode && snapshot_is_empty(&now))
        snapshot_free(&now); /* It only stands in. */
    const bool is_unchanged = snapshot_same(&now, &file->base);
    snapshot_set(&next, is_unchanged ? &file->mine : &now);
    if (!is_unchanged && !snapshot_same(&now, &file->mine) &&
        !(is_config && config_merge(path, &file->base, &file->mine, false, &next)))
        return fail(ESTALE, "you have changed it since (take what you want from agentuser diff, "
                            "and revert the path)");
    if (is_veiled && !unveil(&next, &real, &file->base))
        return fail(EPERM, "it would drop a credential that the agent could not see (make the "
                           "change yourself, and revert the path)");
    next.mode = snapshot_mode_over(&next, &now);
    next.mtime = time_now();
    result = snapshot_install(AT_FDCWD, path, &next);
    return result < 0 ? fail(result, "%m") : 0;
}

int waiting_forget_selected(const struct context *context, const struct waiting *list)
{
    AUTO_WAITING struct waiting rest = {0};
    for (size_t i = 0; i < list->count; i++)
        if (!list->item[i].selected)
            waiting_add(&rest, &list->item[i]);
    return rest.count == list->count ? 0 : waiting_save(context->store, WAITING_NAME, &rest);
}

int waiting_drop_selected(const struct context *context, struct waiting *list, int64_t revert)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->item[i].selected)
            list->item[i].dropped = revert;
    return waiting_count_selected(list) ? waiting_save(context->store, WAITING_NAME, list) : 0;
}
