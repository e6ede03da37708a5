#include "history/retell.h"

#include "history/choose.h"

#include <string.h>

/* An agent is shown only what was narrowed for it. */
static bool can_retell(const struct review *review)
{
    return !review->history->scope.redo && !review->history->damaged_count &&
           !review->options.only_agents;
}

/* The created file that a deleted one went on as, or NULL. */
static struct change *new_name_of(const struct review *review, const struct change *old)
{
    if (old->kind != CHANGE_DELETED || old->to || !S_ISREG(old->want->node.mode) ||
        strstr(old->track->path, "/.git/"))
        return NULL;
    AUTO_LINEAGE struct lineage lineage =
        lineage_trace(review->history, old->track, review->history->scope.until);
    struct change *new = lineage.renamed ? review_find(review, lineage.at->path) : NULL;
    return new &&new->kind == CHANGE_CREATED && !new->from &&S_ISREG(new->left->node.mode) ? new
                                                                                           : NULL;
}

void retell_select(struct review *review)
{
    for (size_t i = 0; can_retell(review) && i < review->count; i++) {
        struct change *old = &review->changes[i], *new = new_name_of(review, old);
        if (new && old->selected != new->selected)
            choose_one(old->selected ? new : old);
    }
}

bool retell_is_reverted(struct review *review, const struct change *change)
{
    const struct change *source = change->kind == CHANGE_RENAMED ? change->from : change;
    AUTO_LINEAGE struct lineage lineage = lineage_trace(review->history, source->track, 0);
    if (!lineage.reverted || lineage.renamed)
        return false;
    struct replay replay = replay_make(review->history, &review->versions, &lineage,
                                       lineage.states[lineage.count - 1]);
    overlaps_free(&replay.overlaps);
    return replay.is_spent;
}

void retell_renames(struct review *review)
{
    for (size_t i = 0; can_retell(review) && i < review->count; i++) {
        struct change *old = &review->changes[i], *new = new_name_of(review, old);
        if (!new)
            continue;
        old->to = new;
        new->from = old;
        new->kind = CHANGE_RENAMED;
    }
}

void retell_lines(struct review *review)
{
    struct history *history = review->history;
    for (size_t i = 0; can_retell(review) && i < review->count; i++) {
        struct change *change = &review->changes[i];
        const struct change *at = change_is_old_name(change) ? change->to : change;
        if (!change->kind || !change->user_version || !S_ISREG(change->want->node.mode) ||
            !S_ISREG(at->left->node.mode) || strstr(change->track->path, "/.git/"))
            continue;
        AUTO_LINEAGE struct lineage lineage =
            lineage_trace(history, change->track, history->scope.until);
        if (!lineage.count || lineage.at != at->track)
            continue;
        struct replay replay = replay_make(history, &review->versions, &lineage,
                                           (struct lineage_state){at->left, .ours = true});
        overlaps_free(&replay.overlaps);
        const struct version *want =
            replay.verdict == VERDICT_CLEAN ? replay.result : replay.around;
        if (want && S_ISREG(want->node.mode)) {
            change->want = want;
            change->overlapped = replay.verdict != VERDICT_CLEAN;
            change->retold = true;
        }
    }
}
