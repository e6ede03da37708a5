#include "report/undoing.h"

#include "report/changes.h"
#include "report/earlier.h"
#include "report/git_lines.h"
#include "report/guarded.h"
#include "report/line_counts.h"
#include "report/merging.h"
#include "report/shortage.h"
#include "terminal/output.h"

#include <unistd.h>

enum { COMMITS_SHOWN = 10 };

static bool is_shown(const struct change *change)
{
    return change->selected && (change_is_listed(change) || (!change->kind && change->problem));
}

static bool is_conflict(const struct change *change)
{
    const enum problem problem = is_shown(change) ? change_at_fault(change)->problem : PROBLEM_NONE;
    return problem && problem != PROBLEM_EXEMPT;
}

struct tally undoing_count(const struct undoing *undoing, bool with_folded)
{
    const struct review *review = undoing->review;
    struct tally tally = {.due = git_lines_count(&undoing->repositories, false),
                          .left = git_lines_count(&undoing->repositories, true)};
    tally.due += waiting_count_selected(undoing->waiting);
    for (size_t i = 0; i < review->count; i++) {
        const struct change *change = &review->changes[i];
        if (change->folded && !with_folded)
            continue;
        if (is_conflict(change))
            tally.left++;
        else if (is_shown(change) && change_at_fault(change)->problem)
            tally.exempt++;
        else if (is_shown(change))
            tally.due++;
    }
    return tally;
}

static bool may_pass(enum problem problem)
{
    return problem == PROBLEM_IN_USE || problem == PROBLEM_FAILED;
}

static bool can_be_settled(enum problem problem)
{
    return problem == PROBLEM_CHANGED || problem == PROBLEM_DAMAGED ||
           problem == PROBLEM_NOT_EMPTY || problem == PROBLEM_NO_DIRECTORY;
}

bool undoing_makes_way(const struct undoing *undoing)
{
    const struct review *review = undoing->review;
    const struct repositories *all = &undoing->repositories;
    if (!undoing->has_earlier)
        return false;
    for (const struct change *it = review->changes; it < review->changes + review->count; it++)
        if (may_pass(it->problem) || (!review->options.force && can_be_settled(it->problem)))
            return false;
    for (const struct repository *it = all->item; it < all->item + all->count; it++)
        for (size_t i = 0; i < it->line_count; i++)
            if (it->lines[i].problem == PROBLEM_IN_USE)
                return false;
    return undoing_count(undoing, false).left > 0;
}

static const char *action_word(const struct change *change)
{
    return merging_word(change)             ? merging_word(change)
           : change->kind == CHANGE_CREATED ? "remove"
           : change->kind == CHANGE_RENAMED ? "unrename"
                                            : "restore";
}

/* The lines that taking it back adds and removes. */
static char *describe_lines(struct review *review, const struct change *change,
                            struct count_budget *budget)
{
    struct change shown = *change;
    if (change->accepted)
        shown.left = change->accepted;
    struct line_count count = line_count_of(review, &shown, budget);
    count.added = TAKE(count.removed, count.added);
    return line_count_text(count, "  ", "");
}

/* Returns how many more lines there are. */
static size_t print_folds(const struct folds *folds, size_t limit)
{
    static const char *const words[CHANGE_KINDS] = {[CHANGE_CREATED] = "to remove",
                                                    [CHANGE_MODIFIED] = "to restore",
                                                    [CHANGE_DELETED] = "to bring back",
                                                    [CHANGE_RENAMED] = "to unrename"};
    CLEANUP(strings_free) struct strings lines = {0};
    folds_describe(folds, words, &lines);
    for (size_t i = 0; i < lines.count && i < limit; i++)
        print_line("%-8s  %s", "ignored", lines.item[i]);
    return lines.count > limit ? lines.count - limit : 0;
}

void undoing_preview(const struct undoing *undoing, size_t limit)
{
    struct review *review = undoing->review;
    const bool for_person = isatty(STDOUT_FILENO);
    AUTO_OUTLINE struct outline outline = {0};
    AUTO_FOLDS struct folds folds = {0};
    struct count_budget budget = LISTING_BUDGET;
    size_t count = 0, given_up = 0, unlisted = 0;
    if (for_person)
        outline = outline_make(review, undoing->named, NULL);
    else
        unlisted = git_lines_preview(&undoing->repositories, limit, 0);
    for (size_t i = 0; i < review->count; i++) {
        const struct change *change = &review->changes[i];
        if (!is_shown(change) || change_at_fault(change)->problem ||
            (change->folded && !change->given_up))
            continue;
        const char *note = merging_note(change) ? merging_note(change)
                           : change->given_up   ? "  (for good: there is no room to save it)"
                           : change_is_outdated(change) && change_has_user_version(change)
                               ? "  (over a later change, to your version from between two "
                                 "changes; --force again goes further)"
                           : change_is_outdated(change)      ? "  (over a later change)"
                           : change_has_user_version(change) ? "  (to your version from between "
                                                               "two changes; --force goes further)"
                                                             : "";
        if (for_person && !*note && outline_sort(&outline, change) == SORT_IGNORED) {
            folds_add(&folds, &outline, change);
            continue;
        }
        if ((!*note && count++ >= limit) || (change->given_up && given_up++ >= limit)) {
            unlisted++;
            continue;
        }
        AUTO_FREE char *names = change_names(change);
        AUTO_FREE char *lines = for_person ? describe_lines(review, change, &budget) : xstrdup("");
        print_line("%-8s  %s%s%s", action_word(change), names, lines, note);
    }
    waiting_print(undoing->waiting, review->history->scope.redo ? "restore" : "drop", false);
    if (for_person)
        unlisted += git_lines_preview(&undoing->repositories, limit, COMMITS_SHOWN);
    unlisted += print_folds(&folds, limit);
    if (unlisted)
        print_line("and %zu more (--dry-run lists all)", unlisted);
    fflush(stdout);
}

void undoing_say_conflicts(const struct undoing *undoing, const char *verb)
{
    const struct review *review = undoing->review;
    git_lines_say_conflicts(&undoing->repositories, verb);
    for (size_t i = 0; i < review->count; i++) {
        const struct change *change = &review->changes[i];
        if (is_conflict(change) && !change->folded)
            merging_say_conflict(change, verb, undoing->merging);
    }
}

void undoing_print_json(const struct undoing *undoing, bool dry_run)
{
    const struct review *review = undoing->review;
    const struct tally tally = undoing_count(undoing, true);
    json_open(NULL, '{');
    history_json(review->history);
    json_bool("dry_run", dry_run);
    json_number("undone", (int64_t)tally.due);
    json_number("conflicts", (int64_t)tally.left);
    shortage_json(review, &undoing->room);
    git_lines_json(&undoing->repositories);
    waiting_json(undoing->waiting);
    json_open("files", '[');
    for (size_t i = 0; i < review->count; i++) {
        if (!is_shown(&review->changes[i]))
            continue;
        json_open(NULL, '{');
        change_json(&review->changes[i]);
        json_bool("given_up", review->changes[i].given_up);
        problem_json(change_at_fault(&review->changes[i]));
        merging_json(&review->changes[i]);
        json_close('}');
    }
    json_close(']');
    json_close('}');
}

void undoing_say_outcome(const struct undoing *undoing, bool dry_run)
{
    const struct history *history = undoing->review->history;
    struct tally tally = undoing_count(undoing, false);
    if (!tally.due && !tally.left)
        tally.due = undoing_count(undoing, true).due; /* such as an index that git refreshed */
    bool redo = history->scope.redo;
    const char *verb = redo ? "redo" : "revert";
    AUTO_FREE char *label = context_label(history->context);
    undoing_say_conflicts(undoing, dry_run ? "would leave" : "left");
    if (tally.exempt)
        say("%s %zu change%s that no-undo exempts", dry_run ? "would leave" : "left", tally.exempt,
            plural(tally.exempt));
    if (!tally.due && !tally.left)
        say("%s has nothing to %s (for other contexts, see agentuser list)", label, verb);
    else if (dry_run)
        say("would %s %zu change%s", verb, tally.due, plural(tally.due));
    else if (tally.due && redo) /* A plain revert may take back more than that one did. */
        say("redid %zu change%s (to undo that: agentuser revert %s, with the same options)",
            tally.due, plural(tally.due), label);
    else if (tally.due)
        say("reverted %zu change%s (to undo that: agentuser redo %s)", tally.due, plural(tally.due),
            label);
    if (!tally.due && !tally.left)
        earlier_say(undoing->review, verb);
    if (!dry_run && undoing->has_earlier && (!tally.left || undoing_makes_way(undoing)))
        say("an earlier revert remains (to take that back too: agentuser redo %s)", label);
}
