#include "repository/lasting.h"

#include "base/error.h"
#include "base/path.h"
#include "history/choose.h"
#include "repository/made.h"
#include "repository/moves.h"
#include "repository/stage.h"
#include "repository/words.h"

#define EACH_LASTING(part, repository)                                                             \
    for (const struct part *(part) = (repository)->parts;                                          \
         (part) < (repository)->parts + (repository)->part_count; (part)++)                        \
        if ((part)->checkout->fate == FATE_LASTS)

/* Git sets the time of an object that it would have written again. Of one that the agent made, the
 * bytes may not be known. */
static bool was_only_touched(const struct change *change)
{
    const struct node *want = &change->want->node, *left = &change->left->node;
    return S_ISREG(left->mode) && (same_content(change->want, change->left) ||
                                   (change->unsaved && change->track->made &&
                                    same_inode(want, left) && want->size == left->size));
}

static bool was_overwritten(const struct change *change)
{
    return S_ISREG(change->want->node.mode) && change->present->node.mode &&
           !change->changed_since && !versions_are_alike(change->want, change->present) &&
           !(change->unsaved && was_only_touched(change));
}

/* An object's name says what it holds, so one that is there is right unless it was overwritten. */
static void decide_objects(struct repository *repository)
{
    bool overwritten = false;
    EACH_LASTING (part, repository) {
        struct change *change = part->change;
        if (part->role != GIT_OBJECT || change->from)
            continue;
        if (was_overwritten(change))
            overwritten = true;
        else if (!change->want->node.mode || was_only_touched(change) ||
                 (change->present->node.mode &&
                  (change->changed_since || versions_are_alike(change->want, change->present))))
            repository_spare(repository, change);
    }
    EACH_LASTING (part, repository)
        if (part->role == GIT_CACHE && (!overwritten || part->change->problem))
            repository_spare(repository, part->change);
}

static bool is_state(enum git_role role)
{
    return role == GIT_REFS || role == GIT_INDEX || role == GIT_OPERATION || role == GIT_SHALLOW;
}

static void leave_state(struct repository *repository, enum problem problem, const char *why)
{
    bool any = false;
    for (size_t i = 0; i < repository->stored_count; i++)
        repository->stored[i].edited = false;
    repository_unsay(repository);
    EACH_LASTING (part, repository) {
        if (part->role == GIT_PLAIN || part->role == GIT_OBJECT || part->role == GIT_LOCK)
            continue;
        any |= is_state(part->role) && (part->role != GIT_INDEX || !repository->unseen);
        repository_spare(repository, part->change);
    }
    for (size_t i = 0; any && i < repository->checkout_count; i++)
        if (repository->checkouts[i].fate != FATE_GONE && !repository->checkouts[i].held)
            repository->checkouts[i].held = "the rest of the repository's state is left";
    if (any)
        repository_say(repository, NULL, problem, "the refs, HEAD and the index: %s", why);
}

/* With no word from git, the files can go back only if that takes nothing from anyone. */
static void decide_unread(struct repository *repository)
{
    bool untouched = true, any = false;
    EACH_LASTING (part, repository) {
        untouched &= !is_state(part->role) || !part->change->problem;
        any |= is_state(part->role);
    }
    if (!untouched) {
        AUTO_FREE char *why =
            xprintf("they have changed since, and cannot be read (%s)", repository->unread);
        leave_state(repository, PROBLEM_FAILED, why);
        return;
    }
    EACH_LASTING (part, repository)
        if ((part->role == GIT_LOG || part->role == GIT_SCRATCH) && part->change->problem)
            repository_spare(repository, part->change);
    if (any)
        repository_say(repository, NULL, PROBLEM_NONE,
                       "the refs, HEAD and the index go back as files (%s)", repository->unread);
}

/* A lock that someone else's git holds, to be freed; or NULL. */
static char *find_lock(const struct repository *repository)
{
    static const char *const locks[] = {"index.lock", "HEAD.lock", "packed-refs.lock",
                                        "reftable/tables.list.lock"};
    for (size_t i = 0; i < repository->checkout_count; i++)
        for (size_t lock = 0; lock < COUNT(locks); lock++) {
            AUTO_FREE char *path = path_join(repository->checkouts[i].git_dir, locks[lock]);
            const struct change *change = review_find(repository->review, path);
            if (checkout_has(&repository->checkouts[i], locks[lock]) &&
                !(change && change->kind && !change->changed_since))
                return TAKE_PTR(path);
        }
    return NULL;
}

static void decide_state(struct repository *repository)
{
    for (size_t i = 1; i < repository->checkout_count; i++) {
        struct checkout *checkout = &repository->checkouts[i];
        if (checkout->fate == FATE_GONE && !stage_can_return(repository, checkout))
            made_hold(repository, checkout, "git has pruned the objects that it needs");
    }
    moves_decide(repository);
    if (stage_goal(repository) < 0) {
        AUTO_FREE char *why = xstrdup(failure());
        leave_state(repository, PROBLEM_FAILED, why);
        return;
    }
    EACH_LASTING (part, repository)
        if (part->role == GIT_OPERATION && change_is_due(part->change))
            words_say_operation(repository, part);
}

void lasting_decide(struct repository *repository)
{
    AUTO_FREE char *lock = find_lock(repository);
    AUTO_FREE char *locked =
        lock ? xprintf("git is at work there (if not, remove %s)", lock) : NULL;
    decide_objects(repository);
    if (repository->unseen)
        leave_state(repository, PROBLEM_UNSAVED, "the journal does not have how they were");
    else if (locked)
        leave_state(repository, PROBLEM_IN_USE, locked);
    else if (repository->unread)
        decide_unread(repository);
    else
        decide_state(repository);
    /* Nobody sees these among the files, so a conflict there must be said here. */
    EACH_LASTING (part, repository)
        part->change->folded &= !part->change->problem ||
                                part->change->problem == PROBLEM_NOT_EMPTY ||
                                part->checkout->is_adopted;
    EACH_LASTING (part, repository)
        if (part->change->folded && part->change->problem)
            repository_spare(repository, part->change);
}

bool lasting_is_newly_aside(const struct repository *repository, const struct part *part)
{
    const struct history *history = repository->review->history;
    bool is_settled = true;
    for (size_t i = 0; i < repository->line_count && part->role != GIT_OBJECT; i++)
        is_settled &= !repository->lines[i].problem;
    return part->change->aside && is_settled && !history->scope.redo && !part->change->track->aside;
}
