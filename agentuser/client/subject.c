#include "client/subject.h"

#include "base/error.h"
#include "base/path.h"
#include "client/keeper.h"
#include "client/sight.h"
#include "history/archive.h"
#include "history/checkpoints.h"
#include "history/choose.h"
#include "history/lendable.h"
#include "history/retell.h"
#include "history/scan.h"
#include "history/turns.h"
#include "report/changes.h"
#include "store/lookup.h"

#include <string.h>
#include <unistd.h>

int subject_open(const char *name, bool change, struct subject *subject)
{
    struct account account;
    if (sight_context() && (change || !name || strcmp(name, sight_context()->uuid) != 0))
        return fail(EPERM, "an agent can only look at its own context");
    TRY(context_find(name, &subject->context));
    if (change) {
        subject->lock = context_lock(&subject->context);
        TRY(subject->lock);
    }
    if (!context_is_live(&subject->context, &account))
        return 0;
    subject->keeper = keeper_connect(&account);
    if (subject->keeper == -ESRCH)
        return change ? keeper_destroy(subject->context.uuid) : 0;
    TRY(subject->keeper);
    int result = keeper_ask(subject->keeper, change ? "freeze" : "sync", NULL);
    subject->frozen = change && result == 0;
    if (!subject->frozen)
        close_at(&subject->keeper);
    return context_is_live(&subject->context, NULL) ? result : 0; /* it may have just ended */
}

/* Makes it absolute and clean. To `resolve` also follows the symlinks that lead up to it. */
static char *absolute_path(const char *here, const char *typed, bool resolve)
{
    AUTO_FREE char *parts = xstrdup(typed);
    char *path = xstrdup(*typed == '/' ? "/" : here), *rest = NULL;
    for (const char *part = strtok_r(parts, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
        AUTO_FREE char *real = resolve ? realpath(path, NULL) : NULL;
        AUTO_FREE char *old = path;
        const char *from = real ? real : old;
        path = strcmp(part, "..") == 0  ? path_parent(from)
               : strcmp(part, ".") == 0 ? xstrdup(from)
                                        : path_join(from, part);
    }
    return path;
}

static bool knows(const struct subject *subject, const char *path)
{
    const struct review *review = &subject->review;
    if (waiting_knows(&subject->waiting, path))
        return true;
    for (struct change *it = NULL; (it = review_next_below(review, path, it));)
        if (sight_has_name(it->track->path))
            return true;
    return false;
}

/* For an agent no symlink is followed, since that would tell of those which it cannot see. */
static int select_paths(struct subject *subject, char **typed)
{
    struct strings *paths = &subject->paths;
    AUTO_FREE char *here = sight_context() ? xstrdup(sight_directory()) : getcwd(NULL, 0);
    for (; typed && *typed; typed++) {
        if (!here && **typed != '/')
            return fail(ENOENT, "cannot find the current directory (give %s in full)", *typed);
        /* As typed first, since the agent may have put a symlink where a directory was. */
        AUTO_FREE char *plain = absolute_path(here ? here : "/", *typed, false);
        AUTO_FREE char *real = absolute_path(here ? here : "/", *typed, !sight_context());
        const char *path = knows(subject, plain) ? plain : real;
        if (!**typed || !knows(subject, path))
            return fail(ENOENT, "this context changed nothing at \"%s\" (see agentuser files)",
                        *typed);
        strings_add(paths, path);
    }
    choose_paths(&subject->review, paths);
    if (paths->count)
        retell_select(&subject->review);
    return 0;
}

static int load_waiting(struct subject *subject)
{
    AUTO_WAITING struct waiting all = {0};
    TRY(waiting_load(subject->context.store, WAITING_NAME, &all));
    waiting_free(&subject->waiting);
    for (size_t i = 0; i < all.count; i++)
        if (sight_has_name(all.item[i].path))
            waiting_add(&subject->waiting, &all.item[i]);
    return 0;
}

/* The times of the marks between which a scope lies. */
struct span {
    struct scope scope;
    int64_t since, until;
};

static void take_bound(const struct entry *mark, int64_t offset, void *data)
{
    struct span *span = data;
    if (offset == span->scope.since)
        span->since = mark->time;
    if (offset == span->scope.until)
        span->until = mark->time;
}

static int select_waiting(struct subject *subject, struct scope scope)
{
    struct span span = {scope, 0, INT64_MAX};
    const struct scan scan = {take_bound, .data = &span, .marks_only = true};
    struct waiting *list = &subject->waiting;
    if (scope.since && !scope.redo)
        TRY(scan_journal(subject->context.store, &scan));
    waiting_select(list, &subject->paths, span.since, scope.redo ? scope.since : 0);
    for (size_t i = 0; i < list->count; i++)
        list->item[i].selected &= list->item[i].time < span.until;
    return 0;
}

int subject_review(struct subject *subject, const struct selection *selection, struct scope scope)
{
    if (selection->checkpoint)
        TRY(checkpoint_find(&subject->context, selection->checkpoint, &scope.since));
    if (selection->turns)
        TRY(turns_find(&subject->context, selection->turns, &scope));
    scope.is_turns = selection->turns;
    archive_catch_up(subject->context.store,
                     subject->frozen || !context_is_live(&subject->context, NULL));
    TRY(history_load(&subject->context, scope, &subject->history));
    say_missing(&subject->history);
    const struct review_options options = {.force = selection->force,
                                           .verify = subject->restores,
                                           .keep_times = selection->keep_times,
                                           .lent = subject->history.live && !subject->frozen,
                                           .past = (selection->turns || scope.until) &&
                                                   !subject->restores,
                                           .only_agents = sight_context() != NULL};
    TRY(review_make(&subject->history, options, &subject->review));
    sight_narrow(&subject->review);
    TRY(load_waiting(subject));
    TRY(select_paths(subject, selection->paths));
    return select_waiting(subject, scope);
}

int subject_thaw(struct subject *subject)
{
    review_free(&subject->review);
    history_free(&subject->history);
    if (!subject->frozen)
        return 0;
    AUTO_PLAN struct plan plan = {0};
    TRY(context_load_plan(&subject->context, &plan));
    strings_free(&plan.lent);
    TRY(history_lendable(&subject->context, &plan.lent));
    return keeper_ask(subject->keeper, "thaw", &plan);
}

void subject_close(struct subject *subject)
{
    review_free(&subject->review);
    history_free(&subject->history);
    close_at(&subject->keeper);
    close_at(&subject->lock);
    waiting_free(&subject->waiting);
    strings_free(&subject->paths);
    context_free(&subject->context);
}
