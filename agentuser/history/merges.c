#include "history/merges.h"

#include "base/error.h"
#include "base/path.h"
#include "history/choose.h"
#include "history/moved.h"

#include <string.h>

static bool is_gits(const struct change *change)
{
    return change->folded || strstr(change->track->path, "/.git/");
}

static bool has_others_work(const struct change *change)
{
    const struct track *track = change->track;
    return change->changed_since || change->user_version ||
           (track->base && track_base(track) != track_first(track));
}

static bool is_lost(const struct change *change)
{
    return change->selected && change->changed_since && change->present &&
           !change->present->node.mode && change->left && S_ISREG(change->left->node.mode) &&
           (change->kind == CHANGE_MODIFIED || change->kind == CHANGE_RENAMED) && !is_gits(change);
}

int merges_locate(struct review *review, const struct strings *paths)
{
    struct history *history = review->history;
    AUTO_MOVED struct moved moved = {.review = review};
    const size_t known = history->track_count;
    for (struct change *it = review->changes; it < review->changes + review->count; it++) {
        const struct passage *last = it->track->trail_end;
        const char *path = is_lost(it) && last && S_ISREG(last->version->node.mode)
                               ? moved_find(&moved, it, last->version)
                               : NULL;
        if (!path)
            continue;
        it->track->found = history_track(history, path, strlen(path));
        history_track(history, path,
                      (size_t)(path_name(path) - path) - (path_name(path) > path + 1));
    }
    if (history->track_count > known) {
        TRY(review_again(review));
        choose_paths(review, paths);
    }
    return 0;
}

/* Whether a rename ties it to a third file, as when two have swapped names. */
static bool is_entangled(const struct change *origin, const struct change *at)
{
    return (at->from && at->from != origin) || (origin != at && origin->from) ||
           (origin != at && origin->to && origin->to != at);
}

static void try_merge(struct review *review, struct change *origin, struct merges *merges)
{
    AUTO_LINEAGE struct lineage lineage = lineage_trace(review->history, origin->track, 0);
    struct change *named = review_find(review, lineage.at->path);
    struct node node;
    if (!lineage.count || lineage.is_part || !named || !(origin->selected || named->selected) ||
        !(has_others_work(origin) || has_others_work(named)))
        return;
    struct change *at = lineage.at->found ? review_find(review, lineage.at->found->path) : named;
    if (!at || at->merge || origin->in_unit || at->in_unit || is_gits(origin) || is_gits(at) ||
        is_entangled(origin, named) || review_look(review, at, &node) < 0 ||
        (node.mode && !S_ISREG(node.mode)) ||
        (lineage.states->version->node.mode && !S_ISREG(lineage.states->version->node.mode)))
        return;
    lineage.at = at->track;
    const struct lineage_state now = {at->present,
                                      .ours = track_unsettled(at->track) && !at->changed_since};
    struct merge merge = {replay_make(review->history, &review->versions, &lineage, now), origin,
                          at, lineage.renamed && at == named,
                          (origin->kind && origin->changed_since) ||
                              (named->kind && named->changed_since)};
    if (merge.replay.is_spent && !merge.renamed && lineage.reverted && !review->options.force &&
        (origin->changed_since || named->changed_since)) {
        review_take_result(review, origin, at, &merge.replay,
                           false); /* An earlier revert did it. */
        return;
    }
    if (merge.replay.verdict != VERDICT_NONE) {
        *PUSH(merges->item, merges->count) = merge;
        at->merge = merges->item; /* It is taken. The list may yet move. */
        at->moved_from = at == named ? NULL : named;
    }
}

void merges_find(struct review *review, const struct databases *databases, struct merges *ret)
{
    bool any = false;
    for (const struct database *it = databases->item; it < databases->end; it++)
        for (const struct member *member = it->members; member < it->end; member++)
            if (member->change)
                member->change->in_unit = true;
    for (size_t i = 0; i < review->count; i++)
        any |= review->changes[i].selected && has_others_work(&review->changes[i]);
    if (!any || review->history->damaged_count)
        return;
    review_trace_all(review, 0);
    for (size_t i = 0; i < review->count; i++)
        if (review->changes[i].track->base)
            try_merge(review, &review->changes[i], ret);
    for (struct merge *it = ret->item; it < ret->item + ret->count; it++) {
        it->origin->merge = it->at->merge = it;
        if (it->at->moved_from)
            it->at->moved_from->merge = it;
    }
}

bool merge_is_offer(const struct merge *merge)
{
    return merge->is_conflict && merge->replay.verdict == VERDICT_CLEAN;
}

size_t merges_count_offers(const struct merges *merges)
{
    size_t count = 0;
    for (size_t i = 0; i < merges->count; i++)
        count += merge_is_offer(&merges->item[i]);
    return count;
}

static void accept_one(struct review *review, const struct merge *merge)
{
    struct change *at = merge->at;
    at->left = at->accepted = at->present;
    review_take_result(review, merge->origin, at, &merge->replay, merge->renamed);
    if (at->moved_from)
        at->moved_from->kind = CHANGE_NONE;
    choose_one(at);
    for (struct change *above = at->parent; above && at->want->node.mode; above = above->parent)
        if (above->kind == CHANGE_CREATED)
            above->selected = false;
}

void merges_accept(struct review *review, const struct merges *merges, bool only_conflicts)
{
    for (const struct merge *it = merges->item; it < merges->item + merges->count; it++) {
        if (it->replay.verdict == VERDICT_CLEAN && (it->is_conflict || !only_conflicts))
            accept_one(review, it);
        else if (it->replay.verdict == VERDICT_OVERLAP && !only_conflicts &&
                 !review->options.force && !it->is_conflict)
            it->at->problem = PROBLEM_CHANGED;
    }
}

bool merge_has_rest(const struct merge *merge)
{
    return merge->replay.has_rest && merge->origin == merge->at;
}

void merges_accept_rest(struct review *review, const struct merges *merges)
{
    for (const struct merge *it = merges->item; it < merges->item + merges->count; it++) {
        if (!merge_has_rest(it) || review->options.force)
            continue;
        struct merge rest = *it;
        rest.replay.result = it->replay.around;
        rest.at->problem = PROBLEM_NONE;
        accept_one(review, &rest);
    }
}

void merges_free(struct merges *merges)
{
    for (size_t i = 0; i < merges->count; i++)
        overlaps_free(&merges->item[i].replay.overlaps);
    free(merges->item);
}
