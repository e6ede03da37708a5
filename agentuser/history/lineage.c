#include "history/lineage.h"

static bool is_written(struct scope scope, const struct passage *passage)
{
    return passage->author == AUTHOR_AGENT && passage->offset >= scope.since &&
           (!scope.until || passage->offset < scope.until);
}

static bool is_undoing(const struct passage *passage)
{
    return passage->author == AUTHOR_REVERT || passage->author == AUTHOR_REDO;
}

static bool is_ours(struct scope scope, const struct passage *passage)
{
    return is_undoing(passage) ? scope_covers(scope, passage->revert) : is_written(scope, passage);
}

static struct passage *first_file(struct passage *passage, int64_t after)
{
    while (passage && (passage->offset <= after || !passage->version->node.mode))
        passage = passage->next;
    return passage;
}

static bool comes_back(const struct passage *arrival, const struct passage *here)
{
    for (const struct passage *it = arrival; it && it->offset < here->offset; it = it->next)
        if (it->version->inode == here->version->inode)
            return true;
    return false;
}

/* Where the file of `last` went on when its name became free, or NULL. An editor that renames a
 * file to a backup and writes a new one has not moved it. */
static struct passage *find_arrival(const struct passage *last, const struct passage *gap,
                                    const struct track *earlier)
{
    if (gap->to)
        return first_file(gap->to->trail, gap->offset);
    struct passage *arrival = last->onward;
    const struct passage *here = first_file(gap->next, 0);
    while (arrival && arrival->track == gap->track)
        arrival = arrival->onward;
    if (arrival && (!arrival->is_new || !arrival->version->node.mode ||
                    (arrival->version->node.links > 1 && arrival->offset < gap->offset)))
        arrival = NULL;
    if (!arrival && gap->author == AUTHOR_REDO && earlier)
        arrival = first_file(earlier->trail, gap->offset);
    if (!arrival || !here)
        return arrival;
    return arrival->offset < here->offset && (is_undoing(here) || comes_back(arrival, here))
               ? arrival
               : NULL;
}

/* A file that one hand removes and makes again was only changed. */
static void add_state(struct lineage *lineage, struct lineage_state state)
{
    const struct lineage_state *last = &lineage->states[lineage->count - 1];
    lineage->count -= lineage->count > 1 && !last->version->node.mode && last->ours == state.ours &&
                      last->written == state.written;
    *PUSH(lineage->states, lineage->count) = state;
}

struct lineage lineage_trace(const struct history *history, struct track *track, int64_t until)
{
    const struct scope scope = history->scope;
    struct lineage lineage = {.origin = track, .at = track};
    const struct track *earlier = NULL;
    struct passage *last = NULL, *it = track->trail;
    bool others_moved = false;
    for (; it && !is_written(scope, it); it = it->next)
        last = it;
    if (!it || track->first == &unknown_file || (track->first && S_ISDIR(track->first->node.mode)))
        return lineage;
    lineage.is_part = it->claimed;
    PUSH(lineage.states, lineage.count)->version = last ? last->version : &no_file;
    for (; it && (!until || it->offset < until); last = it, it = it->next) {
        struct passage *arrival = last && !it->version->node.mode && last->version->node.mode
                                      ? find_arrival(last, it, earlier)
                                      : NULL;
        if (it->merged)
            lineage.merged = it->offset;
        if (arrival && (!until || arrival->offset < until)) {
            lineage.renamed |= is_written(scope, it);
            others_moved |= !is_undoing(it) && !is_written(scope, it);
            earlier = TAKE(lineage.at, arrival->track);
            it = arrival;
        }
        it->claimed |= lineage.at != track;
        lineage.reverted |= is_undoing(it);
        lineage.removed =
            it->author == AUTHOR_REVERT && !it->version->node.mode && !is_ours(scope, it);
        if (it->merged)
            lineage.merged = it->offset;
        add_state(&lineage,
                  (struct lineage_state){it->version, is_ours(scope, it), is_written(scope, it)});
    }
    lineage.renamed &= !others_moved && !lineage.removed && lineage.at != track &&
                       lineage.states->version->node.mode;
    return lineage;
}

void lineage_free(struct lineage *lineage)
{
    free_at(&lineage->states);
}
