#include "warden/guard/holding.h"

#include "base/error.h"
#include "base/path.h"
#include "format/reply.h"
#include "guard/waiting.h"
#include "warden/access/files.h"
#include "warden/guard/copies.h"
#include "warden/guard/original.h"
#include "warden/guard/trees.h"
#include "warden/guard/veils.h"
#include "warden/guard/weigh.h"
#include "warden/record/guarded.h"

#include <fcntl.h>

static struct warden *warden;
static struct waiting aside; /* the part of the list that the agent does not see */

void holding_save(void)
{
    static bool told;
    AUTO_WAITING struct waiting list = {0};
    if (!held_files.changed)
        return;
    for (size_t i = 0; i < held_files.count; i++) {
        const struct held_file *it = held_files.item[i];
        if (held_waits(it))
            waiting_add(&list,
                        &(struct waiting_file){it->path, it->base, it->mine, .time = it->time});
    }
    for (size_t i = 0; i < aside.count; i++)
        if (aside.item[i].dropped || !waiting_find(&list, aside.item[i].path))
            waiting_add(&list, &aside.item[i]);
    held_files.changed = waiting_save(warden->store_path, WAITING_NAME, &list) < 0;
    if (held_files.changed && !TAKE(told, true))
        notify(warden->connection, "%s", failure());
}

static void weigh_all(bool thorough)
{
    trees_look();
    for (size_t i = held_files.count; i-- > 0;) {
        struct held_file *file = held_files.item[i];
        weigh(warden, file, thorough);
        if (!file->mine.mode && !file->base.mode)
            held_forget(file);
    }
}

void holding_look(bool thorough)
{
    if (!warden)
        return;
    held_follow_move();
    if (held_files.count)
        thorough |= weigh_load_vouched(warden);
    weigh_all(thorough);
    holding_save();
}

static void fill_trees(void)
{
    weigh_all(false);
}

void holding_show_again(void)
{
    if (!warden)
        return;
    trees_show(warden, fill_trees);
    for (size_t i = held_files.count; i-- > 0;) {
        struct held_file *file = held_files.item[i];
        file->under = 0;
        if (guarded_is_opened(file->path))
            held_forget(file);
        else if (copies_can_cover(file->path))
            (void)held_show(file);
    }
}

/* The user has kept it or dropped it, so the agent is to see the user's file. */
static void give_up(struct held_file *file)
{
    AUTO_SNAPSHOT struct snapshot original = {0};
    file->removed = false;
    if (held_read_original(file, &original) == 0 && held_put(file, &original) == 0) {
        snapshot_set(&file->base, &original);
        file->removed = false;
    }
}

static int impose(const struct waiting_file *it)
{
    AUTO_SPOT struct resolved_name spot = {0};
    AUTO_SNAPSHOT struct snapshot original = {0};
    AUTO_FREE char *copy = trees_copy_of(it->path);
    struct held_file *file = held_find(it->path);
    if (file && held_waits(file))
        return 0;
    if (it->dropped || !copies_can_cover(it->path))
        return -EINVAL;
    TRY(snapshot_read(AT_FDCWD, it->path, &original));
    if (!it->mine.mode && !snapshot_same(&original, &it->base))
        return -ESTALE;
    TRY(copy ? 0 : locate_path(warden, it->path, &spot));
    const enum guard role = copy ? GUARD_FILE : held_role(&spot, it->mine.mode, true);
    if (!role || (!file && copy && !(file = held_add(it->path, copy))))
        return -EINVAL;
    TRY(held_get(it->path, role, &file));
    TRY(held_put(file, &it->mine));
    if (!snapshot_is_empty(&original) || it->base.mode)
        snapshot_set(&file->base, original.mode ? &it->base : &no_snapshot);
    else
        snapshot_free(&file->base); /* A stand-in has outlived a crash. */
    file->time = it->time;
    weigh(warden, file, true); /* What the user has set since is there for the first command. */
    return 0;
}

/* Of a run whose warden was killed, we know only what it had listed. */
static bool take_over(const struct waiting_file *it)
{
    struct held_file *file = it->dropped ? NULL : held_add(it->path, NULL);
    if (!file)
        return false;
    snapshot_set(&file->base, &it->base);
    snapshot_set(&file->mine, &it->mine);
    file->time = it->time;
    file->alone = true;
    file->removed = !it->mine.mode;
    return true;
}

int holding_start(struct warden *context)
{
    AUTO_WAITING struct waiting list = {0};
    held_start(context);
    TRY(waiting_load(context->store_path, WAITING_NAME, &list));
    if (context->plan)
        veils_look(context);
    warden = context;
    for (size_t i = 0; i < held_files.count; i++)
        if (held_waits(held_files.item[i]) && !waiting_find(&list, held_files.item[i]->path))
            give_up(held_files.item[i]);
    if (warden->plan)
        holding_show_again();
    waiting_free(&aside);
    for (const struct waiting_file *it = list.item; it < list.item + list.count; it++)
        if (it->dropped || (warden->plan ? impose(it) < 0 : !take_over(it)))
            waiting_add(&aside, it);
    /* The agent's git is to see a revert at once, as it does where it has no copy. */
    for (size_t i = held_files.count; i-- > 0;)
        if (held_files.item[i]->veiled)
            weigh(warden, held_files.item[i], true);
    return 0;
}

/* A file whose directory has gone too stays deleted, like any other that a revert can bring back.
 */
static void tidy(struct held_file *file)
{
    AUTO_SNAPSHOT struct snapshot original = {0};
    AUTO_FREE char *parent = path_parent(file->path);
    AUTO_CLOSE int directory = reach(AT_FDCWD, parent, O_PATH);
    if (!file->alone || snapshot_read(AT_FDCWD, file->path, &original) < 0 ||
        !(file->removed ? !original.mode : !file->base.mode && snapshot_is_empty(&original)))
        return;
    const struct original_change change = {&file->base, .anew = true};
    if (directory >= 0 && original_put(warden, file->path, change) == 0)
        return;
    exposed_add(warden->store, file->path);
    if (file->removed)
        held_forget(file);
}

void holding_finish(void)
{
    if (!warden)
        return;
    if (warden->plan)
        holding_look(true);
    for (size_t i = held_files.count; i-- > 0;)
        tidy(held_files.item[i]);
    holding_save();
    copies_remove();
}
