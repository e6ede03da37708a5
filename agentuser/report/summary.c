#include "report/summary.h"

#include "base/error.h"
#include "history/choose.h"
#include "history/keep_waiting.h"
#include "history/retell.h"
#include "history/scan.h"
#include "report/changes.h"
#include "report/git_lines.h"
#include "report/guarded.h"
#include "report/leftovers.h"
#include "report/line_counts.h"
#include "report/refusals.h"
#include "store/family.h"
#include "terminal/output.h"

enum { NAMES_SHOWN = 5, COMMITS_SHOWN = 3, GIT_LINES_SHOWN = 12 };

/* Of the context at hand. */
static struct strings exposed;
static struct waiting waiting;

/* Of the whole family. */
static bool has_unsigned;

static bool is_guarded(const struct review *review, const struct change *change)
{
    return change_is_exposed(review->history->context, &exposed, change) &&
           !waiting_explains(&waiting, change);
}

static void call_out(const struct review *review)
{
    for (size_t i = 0; i < review->count; i++) {
        const struct change *change = &review->changes[i];
        if (!is_guarded(review, change))
            continue;
        AUTO_FREE char *path = short_path(change->track->path);
        bool is_new = change->kind == CHANGE_CREATED || change->kind == CHANGE_RENAMED;
        if (change->kind == CHANGE_DELETED)
            say("warning: the guarded path %s was deleted", path);
        else
            say("warning: %s is %s, and may later run as you: look at it first", path,
                is_new ? "new" : "changed");
    }
}

static bool is_told(const struct change *change)
{
    return change_is_listed(change) && !waiting_explains(&waiting, change);
}

static void count_kinds(const struct review *review, size_t ret[CHANGE_KINDS])
{
    for (size_t i = 0; i < review->count; i++)
        ret[review->changes[i].kind] += is_told(&review->changes[i]);
}

static bool is_source(const struct outline *outline, const struct change *change,
                      enum change_kind kind)
{
    return change->kind == kind && is_told(change) && outline_sort(outline, change) == SORT_SOURCE;
}

/* What is in a new or deleted directory goes without saying, and counts as that one's lines. */
static char *describe_kind(const struct outline *outline, enum change_kind kind,
                           struct count_budget *budget)
{
    struct review *review = outline->review;
    struct {
        const struct change *change;
        struct line_count lines;
    } named[NAMES_SHOWN + 1] = {0};
    struct line_count total = {0};
    size_t count = 0, last = 0;
    for (const struct change *it = review->changes; it < review->changes + review->count; it++) {
        if (!is_source(outline, it, kind))
            continue;
        const bool implied = (kind == CHANGE_CREATED || kind == CHANGE_DELETED) && it->parent &&
                             is_source(outline, it->parent, kind);
        last += count++ && !implied && last < NAMES_SHOWN;
        named[last].change = named[last].change ?: it;
        const struct line_count lines = line_count_of(review, it, budget);
        line_count_add(&named[last].lines, lines);
        line_count_add(&total, lines);
    }
    struct buf line = {0};
    if (count)
        buf_printf(&line, "%s %zu: ", change_word(kind), count);
    for (size_t i = 0; count && i <= last; i++) {
        const bool is_rest = i == NAMES_SHOWN;
        AUTO_FREE char *names = is_rest ? xstrdup("...") : change_names(named[i].change);
        AUTO_FREE char *lines =
            is_rest ? line_count_text((struct line_count){total.added, total.removed,
                                                          .is_partial = total.is_partial},
                                      " (in all ", ")")
                    : line_count_text(named[i].lines, " (", ")");
        buf_printf(&line, "%s%s%s", i ? ", " : "", names, lines);
    }
    return line.data;
}

/* Edits come first in the budget, since a new file's name says more than an old one's. */
static void say_sources(const struct outline *outline)
{
    static const enum change_kind kinds[] = {CHANGE_MODIFIED, CHANGE_RENAMED, CHANGE_CREATED,
                                             CHANGE_DELETED};
    struct count_budget budget = SUMMARY_BUDGET;
    for (size_t i = 0; i < COUNT(kinds); i++) {
        AUTO_FREE char *line = describe_kind(outline, kinds[i], &budget);
        if (line)
            say("%s", line);
    }
}

static void say_git(const struct outline *outline, const struct folds *folds)
{
    CLEANUP(strings_free) struct strings lines = {0};
    AUTO_FREE char *counts = folds_describe_git(folds);
    if (!counts)
        return;
    choose_paths(outline->review, &(struct strings){0});
    has_unsigned |= git_lines_tell(outline, COMMITS_SHOWN, &lines);
    for (size_t i = 0; i < lines.count && i <= GIT_LINES_SHOWN; i++)
        say("git: %s", i < GIT_LINES_SHOWN ? lines.item[i] : "...");
    if (!lines.count)
        say("git's own files: %s", counts);
}

static void say_ignored(const struct folds *folds)
{
    CLEANUP(strings_free) struct strings lines = {0};
    folds_describe(folds, NULL, &lines);
    for (size_t i = 0; i < lines.count && i < NAMES_SHOWN; i++)
        say("ignored: %s", lines.item[i]);
    if (lines.count > NAMES_SHOWN)
        say("ignored: and %zu more", lines.count - NAMES_SHOWN);
}

static void say_summary(struct review *review)
{
    retell_renames(review);
    retell_lines(review);
    AUTO_OUTLINE struct outline outline = outline_make(review, NULL, NULL);
    AUTO_FOLDS struct folds folds = {0};
    size_t total = 0, unsaved = 0;
    for (const struct change *it = review->changes; it < review->changes + review->count; it++) {
        if (!is_told(it))
            continue;
        total++;
        unsaved += change_is_unsaved(it);
        if (outline_sort(&outline, it) != SORT_SOURCE)
            folds_add(&folds, &outline, it);
    }
    say_sources(&outline);
    say_git(&outline, &folds);
    say_ignored(&folds);
    call_out(review);
    waiting_say(review->history->context, &waiting);
    refusals_say(review->history->context);
    AUTO_FREE char *label = context_label(review->history->context);
    if (unsaved)
        say("%zu change%s cannot be undone (see agentuser files %s)", unsaved, plural(unsaved),
            label);
    if (total > unsaved)
        say("to undo: agentuser revert %s", label);
    if (!total && !waiting_count_selected(&waiting))
        say("%s: no changes recorded", label);
}

static void print_json(const struct review *review, const size_t counts[CHANGE_KINDS])
{
    json_aside(true);
    json_open(NULL, '{');
    history_json(review->history);
    for (int kind = CHANGE_CREATED; kind < CHANGE_KINDS; kind++)
        json_number(change_word(kind), (int64_t)counts[kind]);
    json_open("guarded", '[');
    for (size_t i = 0; i < review->count; i++) {
        if (!is_guarded(review, &review->changes[i]))
            continue;
        json_open(NULL, '{');
        json_text("path", review->changes[i].track->path);
        json_text("change", change_word(review->changes[i].kind));
        json_close('}');
    }
    json_close(']');
    waiting_json(&waiting);
    refusals_json(review->history->context);
    leftovers_json(review->history->context);
    json_close('}');
    json_aside(false);
}

enum summary_form { FORM_WARNINGS, FORM_TEXT, FORM_JSON };

static void summarize(const struct context *context, enum summary_form form)
{
    AUTO_HISTORY struct history history = {0};
    AUTO_REVIEW struct review review = {0};
    const struct review_options options = {.glance = true,
                                           .trusting = form != FORM_WARNINGS,
                                           .only = form == FORM_WARNINGS ? &exposed : NULL};
    if (history_load(context, (struct scope){0}, &history) < 0 ||
        review_make(&history, options, &review) < 0) {
        say("cannot tell what changed: %s", failure());
        return;
    }
    size_t counts[CHANGE_KINDS] = {0};
    count_kinds(&review, counts);
    if (form != FORM_JSON)
        say_missing(&history);
    if (form == FORM_JSON)
        print_json(&review, counts);
    else if (form == FORM_TEXT)
        say_summary(&review);
    else
        call_out(&review);
}

static void summarize_family(const struct context *context, enum summary_form form)
{
    AUTO_FAMILY struct family family = {0};
    if (family_load(context, &family) < 0)
        say("cannot tell what its children changed: %s", failure());
    for (size_t i = 0; i <= family.count; i++) {
        const struct context *member = i < family.count ? &family.member[i] : context;
        AUTO_FREE char *label = context_label(member);
        if (form == FORM_TEXT && family.count)
            say("%s%s:", member == context ? "parent " : "child ", label);
        if (form != FORM_JSON)
            leftovers_say(member, form == FORM_WARNINGS);
        exposed_paths(member, &exposed);
        if (waiting_load(member->store, WAITING_NAME, &waiting) < 0)
            report_failure();
        waiting_select(&waiting, &(struct strings){0}, 0, 0);
        if (form != FORM_WARNINGS || (exposed.count && scan_may_name(member->store, &exposed)))
            summarize(member, form);
        if (form == FORM_WARNINGS)
            waiting_say(member, &waiting);
        strings_free(&exposed);
        waiting_free(&waiting);
        if (form == FORM_TEXT && family.count && member == context)
            say("a revert of %s covers its children too", label);
    }
    if (TAKE(has_unsigned, false))
        say("the agent's commits and tags are not signed, as it has no key of yours (--sign has "
            "them signed)");
}

void summary_print(const struct context *context, bool json)
{
    summarize_family(context, json ? FORM_JSON : FORM_TEXT);
}

void summary_warn(const struct context *context)
{
    summarize_family(context, FORM_WARNINGS);
}
