#include "repository/rescue.h"

#include "base/path.h"
#include "history/content.h"
#include "repository/words.h"

#include <string.h>

static bool is_remote(struct git_item_key key)
{
    return key.kind == ITEM_REF && path_below("refs/remotes", key.name);
}

void rescue_consider(struct rescue *rescue, const struct git_item *item, bool goes)
{
    const char *value = goes ? item->value : item->base;
    if (value && !value_target(value) && !is_remote(item->key) &&
        !(item->key.kind == ITEM_STAGED && (goes || staged_is_unmerged(value))))
        *PUSH(rescue->tips, rescue->count) = (struct tip){item, value};
}

/* What a remote has is not lost either. */
static void list_kept(const struct repository *repository, struct buf *out)
{
    AUTO_BUF struct buf objects = {0};
    for (size_t i = 0; i < repository->goal.count; i++) {
        const struct git_item *item = &repository->goal.item[i];
        const struct checkout *checkout = &repository->checkouts[item->key.checkout];
        if (item->key.kind != ITEM_STAGED && (checkout->fate == FATE_LASTS || checkout->held))
            item_list_objects(item, item->value, &objects);
    }
    for (size_t i = 0; i < repository->now.count; i++)
        if (is_remote(repository->now.item[i].key))
            item_list_objects(&repository->now.item[i], repository->now.item[i].value, &objects);
    size_t at = 0;
    for (const char *object; (object = git_field(&objects, &at, '\n'));)
        buf_printf(out, "^%s\n", object);
}

/* Git writes each new commit as a file, and the journal says whose that was. */
static bool loses_commits(struct repository *repository, const struct tip *tips, size_t count,
                          bool agents_too)
{
    AUTO_BUF struct buf input = {0}, lost = {0};
    for (size_t i = 0; i < count; i++)
        if (tips[i].item->key.kind != ITEM_STAGED)
            item_list_objects(tips[i].item, tips[i].value, &input);
    if (!input.size)
        return false;
    list_kept(repository, &input);
    if (GIT(&repository->git, ((struct git_call){.input = &input, .output = &lost}), "rev-list",
            "--ignore-missing", "--stdin") < 0)
        return true;
    size_t at = 0;
    for (const char *commit; (commit = git_field(&lost, &at, '\n')) && strlen(commit) > 2;) {
        AUTO_FREE char *path =
            xprintf("%s/objects/%.2s/%s", COMMON_DIR(repository), commit, commit + 2);
        const struct track *track = history_find(repository->review->history, path);
        if (agents_too || !track || !track->made)
            return true;
    }
    return false;
}

static void add_ref(struct repository *repository, const struct tip *tip)
{
    AUTO_BUF struct buf objects = {0};
    item_list_objects(tip->item, tip->value, &objects);
    const char *object = git_field(&objects, &(size_t){0}, '\n');
    if (!object || GIT(&repository->git, (struct git_call){0}, "rev-list", "--objects", "--quiet",
                       "--no-walk", "--missing=allow-promisor", object) < 0)
        return;
    AUTO_FREE char *name =
        xprintf(RESCUE_REFS "%.8s/%.12s", repository->review->history->context->uuid, object);
    if (state_get(&repository->goal, REF_KEY(name)))
        return;
    state_set(&repository->goal, REF_KEY(name), object);
    words_say_rescue(repository, tip->item, name, object);
}

static bool is_committed(struct repository *repository, size_t checkout,
                         const struct change *change)
{
    const struct git_item *commit = state_find(&repository->work, COMMIT_KEY(checkout));
    AUTO_BUF struct buf wanted = {0}, committed = {0};
    if (!commit || !commit->base ||
        content_read(repository->review, change, change->want, &wanted) < 0)
        return false;
    AUTO_FREE char *name =
        xprintf("%s:%s", commit->base,
                path_below(repository->checkouts[checkout].top, change->track->path));
    return GIT(&repository->git, (struct git_call){.output = &committed}, "cat-file", "blob",
               name) == 0 &&
           committed.size == wanted.size &&
           (!wanted.size || memcmp(committed.data, wanted.data, wanted.size) == 0);
}

/* Whether a file stays that held uncommitted work, which the agent may have stashed or committed.
 */
static bool leaves_work(struct repository *repository)
{
    enum { MOST_LOOKS = 50 };
    size_t looks = 0;
    for (size_t i = 0; i < repository->checkout_count; i++) {
        const char *top = repository->checkouts[i].top;
        for (struct change *it = NULL;
             top && (it = review_next_below(repository->review, top, it));)
            if (it->kind && it->problem && it->problem != PROBLEM_EXEMPT && !it->folded &&
                S_ISREG(it->want->node.mode) &&
                !path_below(COMMON_DIR(repository), it->track->path) &&
                (looks++ >= MOST_LOOKS || !is_committed(repository, i, it)))
                return true;
    }
    return false;
}

void rescue_keep(struct repository *repository, const struct rescue *rescue)
{
    /* A redo drops only what the agent had dropped. */
    if (repository->review->history->scope.redo)
        return;
    const bool all = rescue->count && leaves_work(repository);
    const bool any = loses_commits(repository, rescue->tips, rescue->count, all);
    for (const struct tip *tip = rescue->tips; tip < rescue->tips + rescue->count; tip++)
        if (tip->item->key.kind == ITEM_STAGED || (any && loses_commits(repository, tip, 1, all)))
            add_ref(repository, tip);
}

void rescue_free(struct rescue *rescue)
{
    free(rescue->tips);
}
