#include "repository/stage.h"

#include "base/error.h"
#include "base/path.h"
#include "history/choose.h"
#include "history/content.h"
#include "repository/edit.h"
#include "repository/mirror.h"

#include <string.h>

static bool lasts(const struct part *part, enum git_role role)
{
    return part->role == role && part->checkout->fate == FATE_LASTS;
}

static struct stored *stored_of(struct repository *repository, const struct part *part)
{
    const size_t index =
        mirror_file(repository, path_below(COMMON_DIR(repository), part->change->track->path));
    return &repository->stored[index];
}

static int show_wanted(struct repository *repository, const struct part *part)
{
    return mirror_show(repository, stored_of(repository, part), part->change->want);
}

/* Each line of a reflog begins with two objects. */
static bool list_logged(struct repository *repository, const struct change *change, struct buf *out)
{
    AUTO_BUF struct buf text = {0};
    if (!S_ISREG(change->want->node.mode))
        return true;
    if (content_read(repository->review, change, change->want, &text) < 0)
        return false;
    size_t at = 0;
    for (char *line; (line = git_field(&text, &at, '\n'));)
        for (int i = 0; i < 2 && line; i++) {
            const char *object = strsep(&line, " ");
            if (object[strspn(object, "0")] && !object[strspn(object, "0123456789abcdef")])
                buf_printf(out, "%s\n", object);
        }
    return true;
}

static bool is_goal(const struct repository *repository, const struct state *shown)
{
    const struct state *tables[] = {shown, &repository->goal};
    for (size_t table = 0; table < COUNT(tables); table++)
        for (size_t i = 0; i < tables[table]->count; i++) {
            const struct git_item_key key = tables[table]->item[i].key;
            if (key.kind != ITEM_STAGED && repository->checkouts[key.checkout].fate == FATE_LASTS &&
                !same_value(state_get(shown, key), state_get(&repository->goal, key)))
                return false;
        }
    return true;
}

/* Saved files of different times can hold the right stash entries beside the wrong refs/stash. */
static bool mirror_has_goal(struct repository *repository)
{
    AUTO_STATE struct state shown = {0};
    return mirror_read(repository, &shown) == 0 && is_goal(repository, &shown) &&
           (!shown.stash_is_astray || repository->now.stash_is_astray);
}

static bool saved_refs_hold_goal(struct repository *repository)
{
    AUTO_BUF struct buf logged = {0};
    for (size_t i = 0; i < repository->part_count; i++) {
        const struct part *part = &repository->parts[i];
        const struct change *change = part->change;
        if (!lasts(part, GIT_REFS) || (S_ISDIR(change->present->node.mode) && change->problem &&
                                       !S_ISREG(change->want->node.mode)))
            continue;
        if (change->problem || show_wanted(repository, part) < 0 ||
            (strstr(change->track->path, "/logs/refs/stash") &&
             !list_logged(repository, change, &logged)))
            return false;
    }
    return mirror_has_goal(repository) && mirror_has_all(repository, &logged, NULL);
}

static int stage_refs(struct repository *repository, bool *ret_as_saved)
{
    *ret_as_saved = saved_refs_hold_goal(repository);
    if (*ret_as_saved)
        return 0;
    TRY(mirror_reset(repository));
    if (is_goal(repository, &repository->now))
        return 0;
    TRY(edit_refs(repository));
    if (!mirror_has_goal(repository))
        return fail(EIO, "git did not set the refs as it was told");
    return mirror_compare(repository);
}

/* Returns whether the saved index holds the goal. */
static int stage_index(struct repository *repository, size_t index)
{
    const struct checkout *checkout = &repository->checkouts[index];
    struct stored *file = mirror_find(repository, checkout->name, "index");
    if (!file)
        return 0;
    const struct change *change = file->change;
    if (change && change_is_due(change) && mirror_show(repository, file, change->want) == 0 &&
        edit_index(repository, index) == 0 &&
        mirror_has_all(repository, &(struct buf){0}, checkout))
        return 1;
    file->shown = &unknown_file;
    TRY(mirror_show(repository, file, NULL));
    const int changed = edit_index(repository, index);
    file->edited = changed > 0;
    return changed < 0 ? changed : 0;
}

/* A reflog goes back with its ref, so that it ends where that is. */
static bool log_follows(const struct repository *repository, const struct part *part)
{
    const char *name = path_below(part->checkout->git_dir, part->change->track->path);
    const char *ref = path_below("logs", name);
    const struct git_item *item = state_find(&repository->work, REF_KEY(ref));
    if (strcmp(ref, "HEAD") == 0)
        return !part->checkout->held;
    return !item || same_value(state_get(&repository->goal, item->key), item->base);
}

static void stage_logs(struct repository *repository)
{
    AUTO_BUF struct buf logged = {0};
    const struct part *end = repository->parts + repository->part_count;
    for (const struct part *part = repository->parts; part < end; part++)
        if (lasts(part, GIT_LOG) && (part->change->problem || !log_follows(repository, part) ||
                                     !list_logged(repository, part->change, &logged)))
            repository_spare(repository, part->change);
    if (mirror_has_all(repository, &logged, NULL))
        return;
    for (const struct part *part = repository->parts; part < end; part++)
        if (lasts(part, GIT_LOG) && S_ISREG(part->change->want->node.mode))
            repository_spare(repository, part->change);
}

/* A cut in the history can go only if all that lies behind it is there. */
static bool shallow_can_go_back(struct repository *repository, const struct change *change)
{
    AUTO_BUF struct buf bytes = {0}, tips = {0};
    if (change->problem || (change->want->node.mode &&
                            content_read(repository->review, change, change->want, &bytes) < 0))
        return false;
    for (size_t i = 0; i < repository->goal.count; i++)
        if (repository->goal.item[i].key.kind != ITEM_STAGED)
            item_list_objects(&repository->goal.item[i], repository->goal.item[i].value, &tips);
    return mirror_put(repository, "shallow", &bytes) == 0 &&
           GIT(&repository->git, (struct git_call){.input = &tips}, "rev-list", "--quiet",
               "--stdin") == 0;
}

int stage_goal(struct repository *repository)
{
    bool refs_as_saved;
    AUTO_FREE bool *index_as_saved = xcalloc(repository->checkout_count, sizeof(bool));
    TRY(stage_refs(repository, &refs_as_saved));
    for (size_t i = 0; i < repository->checkout_count; i++) {
        const int result =
            repository->checkouts[i].fate == FATE_LASTS ? stage_index(repository, i) : 0;
        TRY(result);
        index_as_saved[i] = result;
    }
    stage_logs(repository);
    for (size_t i = 0; i < repository->part_count; i++) {
        const struct part *part = &repository->parts[i];
        const bool stays = part->checkout->held || part->change->problem;
        if ((lasts(part, GIT_REFS) && (!refs_as_saved || part->change->problem)) ||
            (lasts(part, GIT_INDEX) && !index_as_saved[part->checkout - repository->checkouts]) ||
            ((lasts(part, GIT_OPERATION) || lasts(part, GIT_SCRATCH)) && stays) ||
            (lasts(part, GIT_SHALLOW) && !shallow_can_go_back(repository, part->change)))
            repository_spare(repository, part->change);
    }
    return 0;
}

bool stage_can_return(struct repository *repository, const struct checkout *checkout)
{
    AUTO_BUF struct buf objects = {0};
    const struct git_item *commit =
        state_find(&repository->work, COMMIT_KEY((size_t)(checkout - repository->checkouts)));
    bool sound = true;
    for (size_t i = 0; i < repository->part_count; i++) {
        const struct part *part = &repository->parts[i];
        if (part->checkout == checkout && (part->role == GIT_REFS || part->role == GIT_INDEX))
            sound &= show_wanted(repository, part) == 0;
        else if (part->checkout == checkout && part->role == GIT_LOG)
            sound &= list_logged(repository, part->change, &objects);
    }
    if (commit)
        item_list_objects(commit, commit->base, &objects);
    sound = sound && mirror_has_all(repository, &objects, checkout);
    return mirror_reset(repository) == 0 && sound;
}
