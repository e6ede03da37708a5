#include "repository/moves.h"

#include "base/file.h"
#include "base/path.h"
#include "history/choose.h"
#include "repository/mirror.h"
#include "repository/rescue.h"
#include "repository/words.h"

#include <fcntl.h>
#include <string.h>

/* For each item of `work`. */
struct item_move {
    bool due;
    const char *why; /* it is left, and that is a conflict */
    enum problem problem;
};

struct decision {
    struct repository *repository;
    struct item_move *moves;
};

static bool begins(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Whether it goes and stays with its checkout's HEAD. */
static bool is_local(struct git_item_key key)
{
    return key.kind == ITEM_REF && (!strchr(key.name, '/') || begins(key.name, "refs/bisect/") ||
                                    begins(key.name, "refs/rewritten/"));
}

static void set_goal(struct decision *decision, const struct git_item *item, bool due)
{
    struct repository *repository = decision->repository;
    const struct git_item *now = state_find(&repository->now, item->key);
    decision->moves[item - repository->work.item].due = due;
    struct git_item *goal = state_set(&repository->goal, item->key,
                                      due ? item->base : state_get(&repository->now, item->key));
    goal->rank = due || !now ? item->rank : now->rank;
}

/* With no reason, nothing of the agent's remains to be told of. */
static void leave(struct decision *decision, const struct git_item *item, enum problem problem,
                  const char *why)
{
    struct item_move *move = item ? &decision->moves[item - decision->repository->work.item] : NULL;
    if (!move || !move->due)
        return;
    set_goal(decision, item, false);
    move->why = why;
    move->problem = problem;
}

static void take_unchanged(struct decision *decision, const struct git_item *item)
{
    const struct repository *repository = decision->repository;
    const struct git_item_key key = item->key;
    const char *now = state_get(&repository->now, key);
    const bool is_shared = key.kind == ITEM_STASH || (key.kind == ITEM_REF && !is_local(key));
    if (key.kind == ITEM_COMMIT || same_value(item->base, item->value) ||
        same_value(now, item->base) || same_value(item->base, UNKNOWN_VALUE) ||
        (!item->base && repository->checkouts[key.checkout].is_adopted) ||
        (!is_shared && repository->checkouts[key.checkout].fate != FATE_LASTS))
        return;
    set_goal(decision, item, true);
    if (same_value(now, item->value))
        return;
    const bool replaced =
        key.kind == ITEM_STAGED ? !item->base : is_local(key) && value_target(now);
    leave(decision, item, PROBLEM_CHANGED,
          replaced                  ? NULL
          : key.kind == ITEM_STAGED ? "you have staged or committed that file since"
          : !now                    ? "it has been deleted since"
          : repository->review->history->scope.redo
              ? "it has moved since"
              : "it has moved since, so what the agent committed stays; commit the reverted "
                "files to take that back");
}

static bool is_whole(struct decision *decision, const struct git_item *first, size_t count)
{
    AUTO_BUF struct buf objects = {0};
    for (const struct git_item *item = first; item < first + count; item++)
        if (decision->moves[item - decision->repository->work.item].due)
            item_list_objects(item, item->base, &objects);
    return mirror_has_all(decision->repository, &objects, NULL);
}

static void leave_pruned(struct decision *decision)
{
    const struct state *work = &decision->repository->work;
    if (is_whole(decision, work->item, work->count))
        return;
    for (size_t i = 0; i < work->count; i++)
        if (!is_whole(decision, &work->item[i], 1))
            leave(decision, &work->item[i], PROBLEM_UNSAVED,
                  "git has pruned the objects that it needs");
}

/* There cannot be both a/b and a. */
static void leave_clashing(struct decision *decision, const struct git_item *item)
{
    const struct repository *repository = decision->repository;
    if (item->key.kind != ITEM_REF || item->value)
        return;
    for (size_t i = 0; i < repository->goal.count; i++) {
        const struct git_item *other = &repository->goal.item[i];
        const char *name = other->key.name;
        if (other->key.kind == ITEM_REF && other->value && strcmp(name, item->key.name) != 0 &&
            (path_below(name, item->key.name) || path_below(item->key.name, name)))
            leave(decision, item, PROBLEM_CHANGED, "a ref of yours is in the way of that name");
    }
}

static bool is_as_left(const struct repository *repository, struct git_item_key key)
{
    const struct git_item *item = state_find(&repository->work, key);
    const char *now = state_get(&repository->now, key);
    return item ? same_value(now, item->value) : !now;
}

bool moves_are_as_left(const struct repository *repository, size_t checkout)
{
    const struct state *tables[] = {&repository->now, &repository->work};
    for (size_t table = 0; table < COUNT(tables); table++)
        for (size_t i = 0; i < tables[table]->count; i++) {
            const struct git_item_key key = tables[table]->item[i].key;
            if (key.checkout == checkout && !is_as_left(repository, key) &&
                !begins(key.name, RESCUE_REFS))
                return false;
        }
    return true;
}

/* One that was under way before the agent began is what the agent worked in: say, a merge whose
 * conflicts it was asked to resolve. */
static bool began_since(const struct checkout *checkout, const char *file, int64_t time)
{
    AUTO_FREE char *path = path_join(checkout->git_dir, file);
    struct node node;
    return node_stat(AT_FDCWD, path, &node) == 0 && node.mode && node.mtime > time;
}

static bool has_later_operation(const struct repository *repository,
                                const struct checkout *checkout, int64_t time, bool agents_too)
{
    for (size_t i = 0; git_operations[i].file; i++) {
        AUTO_FREE char *path = path_join(checkout->git_dir, git_operations[i].file);
        if (choose_knows(repository->review, path)
                ? agents_too && checkout_has(checkout, git_operations[i].file)
                : began_since(checkout, git_operations[i].file, time))
            return true;
    }
    return false;
}

static bool has_foreign_operation(const struct repository *repository,
                                  const struct checkout *checkout, int64_t time)
{
    if (has_later_operation(repository, checkout, time, false))
        return true;
    for (size_t i = 0; i < repository->part_count; i++) {
        const struct part *part = &repository->parts[i];
        if (part->checkout == checkout && part->role == GIT_OPERATION && part->change->problem)
            return true;
    }
    return false;
}

/* Whether the merge, or the like, in which the user's index had unmerged paths is over. */
static bool conflict_is_over(const struct repository *repository, const struct checkout *checkout)
{
    const struct stored *index = mirror_find(repository, checkout->name, "index");
    for (size_t i = 0; git_operations[i].file; i++) {
        AUTO_FREE char *path = path_join(checkout->git_dir, git_operations[i].file);
        if (checkout_has(checkout, git_operations[i].file) ||
            choose_knows(repository->review, path))
            return false;
    }
    return index && index->change && index->change->changed_since &&
           !repository->review->history->scope.redo;
}

/* Conflict markers are of no use then, in the index or in the file. */
static void leave_resolved(struct decision *decision)
{
    static const char why[] = "you have finished or aborted that merge since";
    const struct repository *repository = decision->repository;
    for (size_t i = 0; i < repository->work.count; i++) {
        const struct git_item *item = &repository->work.item[i];
        const struct checkout *checkout = &repository->checkouts[item->key.checkout];
        if (item->key.kind != ITEM_STAGED || !item->base || !staged_is_unmerged(item->base) ||
            !conflict_is_over(repository, checkout))
            continue;
        leave(decision, item, PROBLEM_UNIT, why);
        AUTO_FREE char *path = checkout->top ? path_join(checkout->top, item->key.name) : NULL;
        struct change *change = path ? review_find(repository->review, path) : NULL;
        if (change && change_is_due(change) && !repository->review->options.force) {
            choose_leave(change, PROBLEM_CHANGED);
            change->detail =
                "you have finished or aborted its merge since (--force overrides that)";
        }
    }
}

static bool is_checked_out(const struct repository *repository, const char *head, size_t but)
{
    for (size_t i = 0; value_target(head) && i < repository->checkout_count; i++) {
        const struct checkout *other = &repository->checkouts[i];
        if (i != but && (other->fate == FATE_LASTS || other->held) &&
            same_value(state_get(&repository->goal, HEAD_KEY(i)), head) &&
            !same_value(state_get(&repository->work, HEAD_KEY(i)), head))
            return true;
    }
    return false;
}

static const char *why_held(const struct repository *repository, size_t index)
{
    const struct git_item *head = state_find(&repository->work, HEAD_KEY(index));
    const struct git_item *commit = state_find(&repository->work, COMMIT_KEY(index));
    const char *now = state_get(&repository->now, HEAD_KEY(index));
    const char *at = state_get(&repository->now, COMMIT_KEY(index));
    const char *goal = state_get(&repository->goal, HEAD_KEY(index));
    const char *goal_at = state_commit(&repository->goal, index);
    if (!head || !commit)
        return "it is checked out in a work tree of yours";
    if (has_foreign_operation(repository, &repository->checkouts[index], commit->since))
        return "a merge, rebase or the like of yours is under way";
    const bool is_back = same_value(now, head->base) && same_value(at, commit->base);
    if (!is_back && !same_value(now, head->value))
        return "you have checked it out since";
    if (!is_back && now && !same_value(at, commit->value))
        return "you have committed, reset or checked it out since";
    if (!same_value(goal, now) && !same_value(goal_at, commit->base))
        return "the branch that was checked out before is not as it was";
    if (!same_value(goal, now) && is_checked_out(repository, goal, index))
        return "the branch that was checked out before is in another work tree now";
    return at && !goal_at && commit->base ? "it is checked out" : NULL;
}

static void hold_branch(struct decision *decision, const char *name, const char *why)
{
    if (name)
        leave(decision, state_find(&decision->repository->work, REF_KEY(name)), PROBLEM_UNIT, why);
}

static void hold(struct decision *decision, size_t index)
{
    static const char *const rebased[] = {"rebase-merge/head-name", "rebase-apply/head-name"};
    const struct repository *repository = decision->repository;
    const struct checkout *checkout = &repository->checkouts[index];
    hold_branch(decision, value_target(state_get(&repository->now, HEAD_KEY(index))),
                checkout->held);
    for (size_t i = 0; i < COUNT(rebased); i++) {
        AUTO_FREE char *path = path_join(checkout->git_dir, rebased[i]);
        AUTO_CLOSE int fd = dir_entry_open((struct dir_entry){AT_FDCWD, path}, O_RDONLY);
        AUTO_BUF struct buf name = {0};
        if (fd >= 0 && read_all(fd, 4096, &name) == 0)
            hold_branch(decision, git_field(&name, &(size_t){0}, '\n'), checkout->held);
    }
    for (size_t i = 0; i < repository->work.count; i++) {
        const struct git_item *item = &repository->work.item[i];
        if (item->key.checkout == index && is_local(item->key))
            leave(decision, item, PROBLEM_UNIT, checkout->held);
    }
}

/* Holding one can keep a branch from going back, to which another was to return. */
static void hold_checkouts(struct decision *decision)
{
    struct repository *repository = decision->repository;
    for (bool more = true; TAKE(more, false);)
        for (size_t i = 0; i < repository->checkout_count; i++) {
            struct checkout *checkout = &repository->checkouts[i];
            if (!checkout->held && checkout->fate == FATE_LASTS)
                more |= (checkout->held = why_held(repository, i)) != NULL;
            if (checkout->held)
                hold(decision, i);
        }
}

/* Where HEAD stays, a version that the user had staged comes back only if no commit has touched
 * that path since. Otherwise their next commit would take the file back in silence. */
static void hold_staged(struct decision *decision, size_t index)
{
    struct repository *repository = decision->repository;
    const struct checkout *checkout = &repository->checkouts[index];
    const struct git_item *commit = state_find(&repository->work, COMMIT_KEY(index));
    const char *at = state_get(&repository->now, COMMIT_KEY(index));
    AUTO_STATE struct state by_agent = {0}, by_now = {0};
    bool compared = false, known = false;
    for (size_t i = 0; i < repository->work.count; i++) {
        const struct git_item *item = &repository->work.item[i];
        if (item->key.kind != ITEM_STAGED || item->key.checkout != index || !decision->moves[i].due)
            continue;
        if (!TAKE(compared, true) && commit) {
            known = state_read_committed(&repository->git, index, commit->base, at, &by_now) == 0;
            (void)state_read_committed(&repository->git, index, commit->base, commit->value,
                                       &by_agent);
        }
        const char *committed = state_get(&by_now, item->key);
        if (item->base && (same_value(committed, item->base) ||
                           (committed && same_value(state_get(&by_agent, item->key), item->base))))
            leave(decision, item, PROBLEM_NONE, NULL);
        else if (has_later_operation(repository, checkout, item->since, true) ||
                 (item->base && (!known || committed || staged_is_unmerged(item->base))))
            leave(decision, item, PROBLEM_UNIT, item->base ? checkout->held : NULL);
    }
}

/* What is staged may be unstaged only because a commit that has it was to come back. */
static void keep_staged(struct decision *decision, size_t index)
{
    const struct repository *repository = decision->repository;
    const struct git_item *commit = state_find(&repository->work, COMMIT_KEY(index));
    bool at_risk = repository->review->history->scope.redo;
    if (!commit || same_value(commit->base, commit->value) ||
        same_value(commit->base, state_get(&repository->goal, commit->key)))
        return;
    for (size_t i = 0; i < repository->work.count; i++)
        at_risk |= decision->moves[i].problem == PROBLEM_UNSAVED;
    for (size_t i = 0; at_risk && i < repository->work.count; i++) {
        const struct git_item *item = &repository->work.item[i];
        if (item->key.kind == ITEM_STAGED && item->key.checkout == index && !item->base)
            leave(decision, item, PROBLEM_NONE, NULL);
    }
}

static void tell(struct decision *decision)
{
    struct repository *repository = decision->repository;
    CLEANUP(rescue_free) struct rescue rescue = {0};
    for (size_t i = 0; i < repository->work.count; i++) {
        const struct git_item *item = &repository->work.item[i];
        const struct item_move *move = &decision->moves[i];
        if (move->due)
            words_say_move(repository, item);
        else if (move->why)
            words_say_left(repository, item, move->problem, move->why);
        if (move->due || move->why || (is_local(item->key) && move->problem))
            rescue_consider(&rescue, item, move->due);
    }
    for (size_t i = 0; i < repository->earlier_count; i++) {
        const struct git_item *item = &repository->earlier[i];
        if (!same_value(state_get(&repository->goal, item->key), item->base))
            rescue_consider(&rescue, item, false);
    }
    rescue_keep(repository, &rescue);
}

void moves_decide(struct repository *repository)
{
    const struct state *work = &repository->work;
    AUTO_FREE struct item_move *moves = xcalloc(work->count, sizeof *moves);
    struct decision decision = {repository, moves};
    for (size_t i = 0; i < repository->now.count; i++) {
        const struct git_item *item = &repository->now.item[i];
        state_set(&repository->goal, item->key, item->value)->rank = item->rank;
    }
    for (size_t i = 0; i < work->count; i++)
        take_unchanged(&decision, &work->item[i]);
    leave_pruned(&decision);
    leave_resolved(&decision);
    for (size_t i = 0; i < work->count; i++)
        if (moves[i].due)
            leave_clashing(&decision, &work->item[i]);
    hold_checkouts(&decision);
    for (size_t i = 0; i < repository->checkout_count; i++) {
        AUTO_FREE char *commit = NULL;
        replace_value(&commit, state_commit(&repository->goal, i));
        state_set(&repository->goal, COMMIT_KEY(i), commit);
        if (repository->checkouts[i].held)
            hold_staged(&decision, i);
        keep_staged(&decision, i);
    }
    tell(&decision);
}
