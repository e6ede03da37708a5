#include "cli/undo.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/pick.h"
#include "history/apply.h"
#include "history/archive.h"
#include "history/choose.h"
#include "history/durable.h"
#include "history/scan.h"
#include "history/times.h"
#include "history/writers.h"
#include "report/changes.h"
#include "report/git_lines.h"
#include "report/shortage.h"
#include "report/undoing.h"
#include "terminal/output.h"
#include "terminal/prompt.h"

#include <string.h>
#include <unistd.h>

enum { PREVIEW_LINES = 40 };

static bool is_yes(const char *answer)
{
    return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0;
}

static int confirm(const struct undoing *undoing, bool redo)
{
    if (!isatty(STDIN_FILENO))
        return fail(ENOTTY, "nothing was changed: there is no terminal to ask on (pass --yes)");
    undoing_say_conflicts(undoing, "will leave");
    const size_t visible = undoing_count(undoing, false).due;
    const size_t due = visible ? visible : undoing_count(undoing, true).due;
    AUTO_FREE char *question =
        xprintf("%s %zu change%s? [y/N] ", redo ? "Redo" : "Revert", due, plural(due));
    char answer[ANSWER_SIZE];
    TRY(prompt_ask(question, true, answer));
    return is_yes(answer) ? 0 : fail(ECANCELED, "nothing was changed");
}

static int offer_merges(struct undoing *undoing)
{
    const struct merges *merges = &undoing->merges;
    const size_t count = merges_count_offers(merges);
    char answer[ANSWER_SIZE];
    if (!count || !isatty(STDIN_FILENO))
        return 0;
    for (size_t i = 0; i < merges->count; i++) {
        AUTO_FREE char *name = short_path(merges->item[i].at->track->path);
        if (merge_is_offer(&merges->item[i]))
            say("%s was changed since, but not in the agent's lines", name);
    }
    AUTO_FREE char *question = xprintf(
        "Merge %zu file%s, taking out only the agent's lines? [y/N] ", count, plural(count));
    TRY(prompt_ask(question, true, answer));
    if (is_yes(answer))
        merges_accept(undoing->review, merges, true);
    return 0;
}

static int64_t progress_due;
static bool progress_shown;

static void show_progress(size_t done, size_t total)
{
    int64_t now = time_steady();
    if (now < progress_due)
        return;
    progress_due = now + NANOSECONDS / 10;
    progress_shown = true;
    fprintf(stderr, "\ragentuser: %zu of %zu paths", done, total);
}

static int begin_steps(void *undoing, struct restorer *restorer)
{
    return repositories_begin(&((struct undoing *)undoing)->repositories, restorer);
}

static int finish_steps(void *data, struct restorer *restorer)
{
    struct undoing *undoing = data;
    TRY(times_renew(restorer));
    TRY(repositories_finish(&undoing->repositories, restorer));
    return undoing_makes_way(undoing)           ? FINISH_FOR_GOOD
           : undoing_count(undoing, false).left ? FINISH_IN_PART
                                                : FINISH_WHOLE;
}

static int apply(struct undoing *undoing)
{
    struct review *review = undoing->review;
    const char *store = review->history->context->store;
    const size_t saved = review->history->index.saved_count;
    const struct applying applying = {isatty(STDERR_FILENO) ? show_progress : NULL, begin_steps,
                                      finish_steps, undoing};
    AUTO_CLOSE int lock = archive_lock(store);
    if (undoing->room.drops_left)
        room_drop_left(store);
    progress_due = time_steady() + NANOSECONDS / 2;
    int result = history_apply(review, &applying);
    close_at(&lock);
    if (result == 0 && (review->history->index.saved_count > saved || undoing->repositories.count))
        archive_catch_up(store, true);
    if (result == 0)
        result = durable_review(review);
    if (progress_shown)
        fputs("\r\033[K", stderr);
    return result < 0 ? fail(result, "%s (mend that, and run this again)", failure()) : 0;
}

/* Gives a problem to each selected change that cannot be taken back as things are now. */
static void find_conflicts(struct review *review, struct databases *databases)
{
    whole_check(review, databases);
    writers_leave(review);
    do
        choose_revertible(review);
    while (whole_settle(review, databases));
}

static int plan(struct undoing *undoing, const struct subject *subject, const struct flags *flags)
{
    struct review *review = undoing->review;
    undoing->merging = flags->merge || flags->patch;
    const bool may_merge =
        !review->history->scope.redo && (undoing->merging || !review->options.force);
    if (may_merge)
        TRY(merges_locate(review, &subject->paths));
    TRY(whole_prepare(review, &subject->paths, &undoing->databases));
    repositories_select(review, flags->work_tree || flags->patch, &undoing->repositories);
    if (may_merge)
        merges_find(review, &undoing->databases, &undoing->merges);
    if (undoing->merging)
        merges_accept(review, &undoing->merges, false);
    else if (!flags->yes && !flags->dry_run)
        TRY(offer_merges(undoing));
    if (flags->patch) {
        merges_accept_rest(review, &undoing->merges);
        pick_changes(undoing);
    }
    repositories_read(&undoing->repositories);
    find_conflicts(review, &undoing->databases);
    repositories_decide(&undoing->repositories);
    room_plan(review, &undoing->room);
    return 0;
}

static int drop_waiting(struct subject *subject, bool redo)
{
    struct marks marks = {0};
    if (!redo && waiting_count_selected(&subject->waiting))
        TRY(scan_marks(subject->context.store, &marks));
    return waiting_drop_selected(&subject->context, &subject->waiting, marks.redo);
}

static void undoing_free(struct undoing *undoing)
{
    repositories_free(&undoing->repositories);
    databases_free(&undoing->databases);
    merges_free(&undoing->merges);
}

/* Returns whether any change is left. */
static int carry_out(struct subject *subject, const struct flags *flags, struct scope scope)
{
    struct review *review = &subject->review;
    CLEANUP(undoing_free)
    struct undoing undoing = {
        .review = review, .waiting = &subject->waiting, .named = &subject->paths};
    struct marks marks = {0};
    TRY(scope.redo ? scan_marks(subject->context.store, &marks) : 0);
    undoing.has_earlier = marks.more;
    TRY(subject_review(subject, &flags->selection, scope));
    TRY(plan(&undoing, subject, flags));
    bool any_due = git_lines_count(&undoing.repositories, false) > 0 ||
                   waiting_count_selected(&subject->waiting) > 0;
    for (size_t i = 0; i < review->count; i++)
        any_due |= change_is_due(&review->changes[i]);
    if (!flags->json)
        undoing_preview(&undoing, flags->dry_run ? SIZE_MAX : PREVIEW_LINES);
    shortage_say(&undoing.room);
    if (any_due && !flags->dry_run && !flags->yes && !flags->patch) {
        TRY(confirm(&undoing, scope.redo));
        find_conflicts(review, &undoing.databases); /* the answer may have taken long */
    }
    /* One that was killed may have only directories' times left to set. And a redo that finds
     * nothing to do must still make way for the revert before. */
    const bool to_close =
        subject->history.unfinished || repositories_have_work(&undoing.repositories) ||
        undoing_makes_way(&undoing) || (scope.redo && !undoing_count(&undoing, false).left);
    if (!flags->dry_run && (any_due || to_close)) {
        TRY(repositories_check(&undoing.repositories));
        if (!flags->selection.keep_times)
            times_choose(review);
        TRY(apply(&undoing));
        TRY(drop_waiting(subject, scope.redo));
    }
    if (flags->json)
        undoing_print_json(&undoing, flags->dry_run);
    else if (flags->patch && !any_due && undoing.was_asked && !undoing_count(&undoing, false).left)
        say("nothing was picked, so nothing was changed");
    else
        undoing_say_outcome(&undoing, flags->dry_run);
    return undoing_count(&undoing, false).left > 0;
}

int undo(struct subject *subject, const struct flags *flags, struct scope scope)
{
    int result = carry_out(subject, flags, scope);
    if (result < 0)
        report_failure();
    if (subject_thaw(subject) < 0)
        return report_failure();
    return result == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
