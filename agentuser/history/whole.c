#include "history/whole.h"

#include "base/error.h"
#include "base/path.h"
#include "history/choose.h"
#include "history/writers.h"

#include <string.h>

static bool select_rest(struct database *database)
{
    if (database->selected)
        return false;
    for (struct member *member = database->members; member < database->end; member++)
        database->selected |= member->change && member->change->selected && member->change->want;
    for (struct member *member = database->members; member < database->end; member++)
        if (database->selected && member->change)
            choose_one(member->change);
    return database->selected;
}

void whole_select(struct databases *databases)
{
    /* A rename leads from one database to the next. */
    for (bool more = true; TAKE(more, false);)
        for (struct database *database = databases->item; database < databases->end; database++)
            more |= select_rest(database);
}

/* An empty log is as good as none. */
static bool has_data(const struct member *member, const struct node *node)
{
    return !member->scratch && S_ISREG(node->mode) && node->size != 0;
}

static bool has_baseline(const struct member *member)
{
    return member->change && member->change->track->base && member->change->want;
}

static bool data_differ(const struct member *member, const struct version *a,
                        const struct version *b)
{
    return (has_data(member, &a->node) || has_data(member, &b->node)) && !same_content(a, b) &&
           (member->change->kind || a->inode != b->inode || !same_stamp(&a->node, &b->node));
}

/* Even if the file is gone again: a log is, once its content is in the main file. */
static bool agent_wrote(const struct member *member)
{
    return has_baseline(member) && data_differ(member, member->change->want, member->change->left);
}

/* When the agent began to change its data, or 0 if it never did. */
static int64_t first_write(const struct database *database)
{
    int64_t first = 0;
    for (struct member *member = database->members; member < database->end; member++)
        if (agent_wrote(member) && (!first || member->change->track->began < first))
            first = member->change->track->began ? member->change->track->began : 1;
    return first;
}

/* Whether a file of which the journal has no baseline was made or written after that time. */
static bool is_later(const struct member *member, int64_t time)
{
    return !has_baseline(member) && member->node.mode &&
           (member->node.birth > time || (S_ISREG(member->node.mode) && member->node.mtime > time));
}

static const char *short_name(const struct database *database, const struct member *member)
{
    return member->path + (path_name(database->head) - database->head);
}

static void leave_all(struct review *review, struct database *database, enum problem problem,
                      const char *detail)
{
    database->left = true;
    if (detail)
        detail = pool_copy(&review->history->index.pool, detail, strlen(detail));
    for (struct member *member = database->members; member < database->end; member++) {
        struct change *change = member->change;
        if (change)
            change->vacant = false;
        if (change && change_is_due(change)) {
            change->detail = detail;
            choose_leave(change, problem);
        }
    }
}

/* Whether the journal names all the files that it had: else one may be gone without a trace. */
static bool is_all_known(const struct review *review, const struct database *database)
{
    const struct change *head = review_find(review, database->head);
    return !database->format->varies ||
           (head && head->want && (!head->want->node.mode || !head->left->node.mode));
}

/* A file that was changed since, and keeps the database from going back even by force. */
static const struct member *find_lost(const struct review *review, const struct database *database,
                                      int64_t began)
{
    const bool all_known = is_all_known(review, database);
    for (struct member *member = database->members; member < database->end; member++) {
        const bool is_new = member->node.birth > began || !member->node.birth;
        if (is_later(member, began) && has_data(member, &member->node) && (!is_new || !all_known))
            return member;
        if (!all_known && has_baseline(member) && !member->scratch && member->change->kind &&
            member->change->changed_since && !S_ISDIR(member->node.mode))
            return member;
    }
    return NULL;
}

/* The time of the first version that followed the wanted one. */
static int64_t outdated_at(const struct review *review, const struct version *want)
{
    const struct version_index *index = &review->history->index;
    for (size_t i = 0; i < index->version_count; i++) {
        const struct version *version = index->versions[i];
        if (version->inode == want->inode && version->offset > want->offset &&
            version->node.mtime > want->node.mtime && !same_content(version, want))
            return version->node.mtime;
    }
    return INT64_MAX;
}

/* Where the user worked between two of the agent's changes, a log and its main file may have been
 * saved at different times, and the one would wreck the other. */
static const struct member *find_misfit(const struct review *review,
                                        const struct database *database)
{
    const struct change *head = review_find(review, database->head);
    if (!head || !head->want || review->history->scope.redo)
        return NULL;
    const int64_t outdated = database->format->marker ? INT64_MAX : outdated_at(review, head->want);
    bool any_users = false;
    for (struct member *member = database->members; member < database->end; member++)
        any_users |= agent_wrote(member) && member->change->user_version;
    for (struct member *member = database->members; member < database->end; member++) {
        if (!agent_wrote(member) || !has_data(member, &member->change->want->node))
            continue;
        const struct change *change = member->change;
        const bool may_stay_behind = change == head && !database->format->marker;
        if (change->want->node.mtime > outdated ||
            (any_users && !change->user_version && !may_stay_behind))
            return member;
    }
    return NULL;
}

/* Makes a change of a file that the agent left as it was, or never saw, if it differs now. */
static void take_in(struct review *review, const struct member *member)
{
    struct change *change = member->change;
    struct node node;
    struct blob blob;
    const bool known = has_baseline(member);
    if (!known)
        change->want = change->left = &no_file;
    if (review_look(review, change, &node) < 0)
        return;
    const struct version *want = change->want;
    const bool appeared = !want->node.mode && node.mode;
    change->vacant = !known || (!want->node.mode && !node.mode && change->left->node.mode);
    if (!appeared && !data_differ(member, want, change->present))
        return;
    change->kind = appeared ? CHANGE_CREATED : node.mode ? CHANGE_MODIFIED : CHANGE_DELETED;
    change->left = change->present;
    change->changed_since = true;
    change->unsaved = !appeared && !saved_versions_find(&review->versions, want, &blob);
    change->corrupt = change->unsaved && saved_versions_is_damaged(want);
    if (change->parent && !change->parent->present)
        review_look(review, change->parent, &node);
}

static void take_in_all(struct review *review, struct database *database, int64_t began)
{
    const bool all_known = is_all_known(review, database);
    for (struct member *member = database->members; member < database->end; member++) {
        struct change *change = member->change;
        if (change && !change->kind &&
            (has_baseline(member) || (all_known && is_later(member, began))))
            take_in(review, member);
        /* Those who only read leave such files behind. */
        if (change && change->kind && !has_data(member, &member->node) &&
            !has_data(member, &change->left->node) &&
            (member->scratch || !has_data(member, &change->want->node)) &&
            strcmp(member->path, database->head) != 0)
            change->changed_since = false;
    }
}

/* The agent wrote no data, so an empty log that it left holds only the user's by now. */
static void disregard_logs(struct database *database)
{
    bool used_since = false;
    for (struct member *member = database->members; member < database->end; member++)
        used_since |= member->change && member->change->kind && member->change->changed_since;
    for (struct member *member = database->members; member < database->end; member++) {
        struct change *change = member->change;
        if (used_since && change && change->kind && !change->to && !change->from &&
            strcmp(member->path, database->head) != 0 && !has_data(member, &change->want->node))
            change->kind = CHANGE_NONE;
    }
}

/* What the user wrote to one file is of no use without the agent's versions of the others. */
static void mark_precious(struct database *database)
{
    bool users = false;
    for (struct member *member = database->members; member < database->end; member++) {
        const struct change *change = member->change;
        users |= change && change->kind && change->changed_since;
        users |= has_baseline(member) && member->change->want != track_base(member->change->track);
    }
    for (struct member *member = database->members; member < database->end; member++)
        if (member->change)
            member->change->precious |= users;
}

static void prepare(struct review *review, struct database *database)
{
    const int64_t began = first_write(database);
    if (!began) {
        disregard_logs(database);
        return;
    }
    const struct member *lost = find_lost(review, database, began);
    const struct member *misfit = find_misfit(review, database);
    if (!lost)
        take_in_all(review, database, began);
    mark_precious(database);
    if (!lost && !misfit)
        return;
    AUTO_FREE char *detail =
        lost ? xprintf("its %s database was changed since (%s), and not all of it was saved",
                       database->format->name, short_name(database, lost))
             : xprintf("you used its %s database between two changes, and the saved %s does not "
                       "fit the rest (try --force, or --to)",
                       database->format->name, short_name(database, misfit));
    leave_all(review, database, PROBLEM_UNIT, detail);
}

/* Gives a track to each file that is to be taken in, and says whether any lacked one. */
static bool add_tracks(struct review *review, const struct database *database)
{
    const int64_t began = database->selected ? first_write(database) : 0;
    bool any = false;
    if (!began || !is_all_known(review, database))
        return false;
    for (struct member *member = database->members; member < database->end; member++) {
        if (member->change || !is_later(member, began))
            continue;
        history_track(review->history, member->path, strlen(member->path));
        history_track(review->history, member->path,
                      (size_t)(path_name(member->path) - member->path) - 1);
        any = true;
    }
    return any;
}

int whole_prepare(struct review *review, const struct strings *paths, struct databases *ret)
{
    bool more_tracks = false;
    databases_find(review, ret);
    whole_select(ret);
    for (struct database *database = ret->item; database < ret->end; database++)
        more_tracks |= add_tracks(review, database);
    if (more_tracks) {
        databases_free(ret);
        TRY(review_again(review));
        choose_paths(review, paths);
        databases_find(review, ret);
        whole_select(ret);
    }
    for (struct database *database = ret->item; database < ret->end; database++)
        if (database->selected)
            prepare(review, database);
    return 0;
}

static bool has_due(const struct database *database)
{
    for (struct member *member = database->members; member < database->end; member++)
        if (member->change && change_is_due(member->change))
            return true;
    return false;
}

static void check(struct writers *writers, struct database *database)
{
    struct review *review = writers->review;
    const uint64_t stamp = database->stamp;
    const struct change *head = review_find(review, database->head);
    AUTO_FREE char *what = xprintf("its %s database", database->format->name);
    const char *user = NULL;
    if (head && head->kind && change_is_exempt(head))
        return;
    database_list(review, database);
    for (struct member *member = database->members; member < database->end; member++)
        if (!user && S_ISREG(member->node.mode))
            user = writers_find(writers, member->path, what, true);
    if (user)
        leave_all(review, database, PROBLEM_IN_USE, user);
    else if (database->stamp != stamp)
        leave_all(review, database, PROBLEM_CHANGED,
                  "its database was changed just now (run this again)");
}

void whole_check(struct review *review, struct databases *databases)
{
    AUTO_WRITERS struct writers writers = {.review = review};
    for (struct database *database = databases->item; database < databases->end; database++)
        if (has_due(database))
            check(&writers, database);
}

/* The first of its files that is left and that matters to the others. */
static const struct member *find_left(const struct database *database)
{
    for (struct member *member = database->members; member < database->end; member++)
        if (member->change && member->change->selected && member->change->problem &&
            (!member->scratch || member->change->problem == PROBLEM_IN_USE))
            return member;
    return NULL;
}

bool whole_settle(struct review *review, struct databases *databases)
{
    bool any = false;
    for (struct database *database = databases->item; database < databases->end; database++) {
        const struct member *left = database->left ? NULL : find_left(database);
        if (!left)
            continue;
        const bool exempt =
            left->change->problem == PROBLEM_EXEMPT && strcmp(left->path, database->head) == 0;
        AUTO_FREE char *detail = xprintf("it is left with %s, of the same %s database",
                                         short_name(database, left), database->format->name);
        leave_all(review, database, exempt ? PROBLEM_EXEMPT : PROBLEM_UNIT, exempt ? NULL : detail);
        any = true;
    }
    return any;
}
