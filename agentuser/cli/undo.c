#include "cli/undo.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/changes.h"
#include "cli/output.h"
#include "cli/prompt.h"
#include "cli/shortage.h"
#include "history/apply.h"
#include "history/choose.h"
#include "history/durable.h"
#include "history/whole.h"
#include "history/writers.h"

#include <string.h>
#include <unistd.h>

enum { PREVIEW_LINES = 40 };

struct tally {
    size_t due, left, exempt;
};

static bool is_shown(const struct change *change)
{
    return change->selected && (change_is_listed(change) || (!change->kind && change->problem));
}

static bool is_conflict(const struct change *change)
{
    const enum problem problem = is_shown(change) ? change_at_fault(change)->problem : PROBLEM_NONE;
    return problem && problem != PROBLEM_EXEMPT;
}

static struct tally count_changes(const struct review *review)
{
    struct tally tally = {0};
    for (size_t i = 0; i < review->count; i++) {
        const struct change *change = &review->changes[i];
        if (is_conflict(change))
            tally.left++;
        else if (is_shown(change) && change_at_fault(change)->problem)
            tally.exempt++;
        else if (is_shown(change))
            tally.due++;
    }
    return tally;
}

static const char *action_word(const struct change *change)
{
    return change->kind == CHANGE_CREATED   ? "remove"
           : change->kind == CHANGE_RENAMED ? "unrename"
                                            : "restore";
}

static void preview(const struct review *review, size_t limit)
{
    size_t count = 0, given_up = 0, unlisted = 0;
    for (size_t i = 0; i < review->count; i++) {
        const struct change *change = &review->changes[i];
        if (!is_shown(change) || change_at_fault(change)->problem)
            continue;
        const char *note = change->given_up ? "  (for good: there is no room to save it)"
                           : change_is_outdated(change)      ? "  (over a later change)"
                           : change_has_user_version(change) ? "  (to your version from between "
                                                               "two changes; --force goes further)"
                                                             : "";
        if ((!*note && count++ >= limit) || (change->given_up && given_up++ >= limit)) {
            unlisted++;
            continue;
        }
        AUTO_FREE char *names = change_names(change);
        print_line("%-8s  %s%s", action_word(change), names, note);
    }
    if (unlisted)
        print_line("and %zu more (--dry-run lists all)", unlisted);
    fflush(stdout);
}

static void say_conflicts(const struct review *review, const char *verb)
{
    for (size_t i = 0; i < review->count; i++) {
        const struct change *change = &review->changes[i];
        if (is_conflict(change)) {
            AUTO_FREE char *names = change_names(change);
            say("conflict: %s %s: %s", verb, names, problem_text(change_at_fault(change)));
        }
    }
}

static void print_json(const struct review *review, const struct room *room, bool dry_run)
{
    struct tally tally = count_changes(review);
    json_open(NULL, '{');
    history_json(review->history);
    json_bool("dry_run", dry_run);
    json_number("undone", (int64_t)tally.due);
    json_number("conflicts", (int64_t)tally.left);
    shortage_json(review, room);
    json_open("files", '[');
    for (size_t i = 0; i < review->count; i++) {
        if (!is_shown(&review->changes[i]))
            continue;
        json_open(NULL, '{');
        change_json(&review->changes[i]);
        json_bool("given_up", review->changes[i].given_up);
        problem_json(change_at_fault(&review->changes[i]));
        json_close('}');
    }
    json_close(']');
    json_close('}');
}

static int confirm(const struct review *review, bool redo)
{
    if (!isatty(STDIN_FILENO))
        return fail(ENOTTY, "nothing was changed: there is no terminal to ask on (pass --yes)");
    say_conflicts(review, "will leave");
    size_t due = count_changes(review).due;
    AUTO_FREE char *question =
        xprintf("%s %zu change%s? [y/N] ", redo ? "Redo" : "Revert", due, plural(due));
    char answer[ANSWER_SIZE];
    TRY(prompt_ask(question, true, answer));
    if (strcasecmp(answer, "y") != 0 && strcasecmp(answer, "yes") != 0)
        return fail(ECANCELED, "nothing was changed");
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

static int apply(struct review *review, const struct room *room)
{
    if (room->drops_left)
        room_drop_left(review->history->context->store);
    progress_due = time_steady() + NANOSECONDS / 2;
    int result = history_apply(review, isatty(STDERR_FILENO) ? show_progress : NULL);
    if (result == 0)
        result = durable_review(review);
    if (progress_shown)
        fputs("\r\033[K", stderr);
    return result < 0 ? fail(result, "%s (mend that, and run this again)", failure()) : 0;
}

static void say_outcome(const struct subject *subject, struct tally tally, bool dry_run)
{
    bool redo = subject->history.scope.redo;
    const char *verb = redo ? "redo" : "revert", *done = redo ? "redid" : "reverted";
    AUTO_FREE char *label = context_label(&subject->context);
    say_conflicts(&subject->review, dry_run ? "would leave" : "left");
    if (tally.exempt)
        say("%s %zu change%s that no-undo exempts", dry_run ? "would leave" : "left", tally.exempt,
            plural(tally.exempt));
    if (!tally.due && !tally.left)
        say("%s has nothing to %s (for other contexts, see agentuser list)", label, verb);
    else if (dry_run)
        say("would %s %zu change%s", verb, tally.due, plural(tally.due));
    else if (tally.due)
        say("%s %zu change%s (to undo that: agentuser %s %s)", done, tally.due, plural(tally.due),
            redo ? "revert" : "redo", label);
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

/* Returns whether any change is left. */
static int carry_out(struct subject *subject, const struct flags *flags, struct scope scope)
{
    struct review *review = &subject->review;
    TRY(subject_review(subject, flags, scope));
    AUTO_DATABASES struct databases databases = {0};
    struct room room;
    TRY(whole_prepare(review, &subject->paths, &databases));
    find_conflicts(review, &databases);
    room_plan(review, &room);
    bool any_due = false;
    for (size_t i = 0; i < review->count; i++)
        any_due |= change_is_due(&review->changes[i]);
    if (!flags->json)
        preview(review, flags->dry_run ? SIZE_MAX : PREVIEW_LINES);
    shortage_say(&room);
    if (any_due && !flags->dry_run && !flags->yes) {
        TRY(confirm(review, scope.redo));
        find_conflicts(review, &databases); /* the answer may have taken long */
    }
    /* One that was killed may have only directories' times left to set. And a redo that finds
     * nothing to do must still make way for the revert before. */
    bool to_close = subject->history.unfinished || (scope.redo && !count_changes(review).left);
    if (!flags->dry_run && (any_due || to_close))
        TRY(apply(review, &room));
    struct tally tally = count_changes(review);
    if (flags->json)
        print_json(review, &room, flags->dry_run);
    else
        say_outcome(subject, tally, flags->dry_run);
    return tally.left > 0;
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
