#include "report/summary.h"

#include "base/error.h"
#include "history/keep_waiting.h"
#include "history/scan.h"
#include "report/changes.h"
#include "report/guarded.h"
#include "report/leftovers.h"
#include "report/refusals.h"
#include "store/family.h"
#include "terminal/output.h"

enum { NAMES_SHOWN = 3 };

/* Of the context at hand. */
static struct strings exposed;
static struct waiting waiting;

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

static bool is_gits_own(const struct review *review, const struct change *change)
{
    return change_is_gits_own(review->history->context, &exposed, change);
}

static void count_kinds(const struct review *review, size_t ret[CHANGE_KINDS])
{
    for (size_t i = 0; i < review->count; i++)
        ret[review->changes[i].kind] += is_told(&review->changes[i]);
}

/* What is in a new or deleted directory goes without saying. */
static void say_kind(const struct review *review, enum change_kind kind, size_t count)
{
    AUTO_BUF struct buf line = {0};
    size_t named = 0;
    for (size_t i = 0; i < review->count && named <= NAMES_SHOWN; i++) {
        const struct change *change = &review->changes[i];
        bool implied = (kind == CHANGE_CREATED || kind == CHANGE_DELETED) && change->parent &&
                       change->parent->kind == kind && change_is_listed(change->parent);
        if (change->kind != kind || !is_told(change) || implied || is_gits_own(review, change))
            continue;
        AUTO_FREE char *names = change_names(change);
        buf_printf(&line, "%s%s", named ? ", " : "", named < NAMES_SHOWN ? names : "...");
        named++;
    }
    if (named)
        say("%s %zu: %s", change_word(kind), count, line.data);
}

static void say_summary(const struct review *review, const size_t counts[CHANGE_KINDS])
{
    size_t total = 0, unsaved = 0, in_git[CHANGE_KINDS] = {0};
    AUTO_BUF struct buf git_line = {0};
    for (size_t i = 0; i < review->count; i++) {
        bool listed = is_told(&review->changes[i]);
        in_git[review->changes[i].kind] += listed && is_gits_own(review, &review->changes[i]);
        total += listed;
        unsaved += listed && change_is_unsaved(&review->changes[i]);
    }
    for (int kind = CHANGE_CREATED; kind < CHANGE_KINDS; kind++) {
        say_kind(review, kind, counts[kind] - in_git[kind]);
        if (in_git[kind])
            buf_printf(&git_line, "%s%zu %s", git_line.size ? ", " : "", in_git[kind],
                       change_word(kind));
    }
    if (git_line.size)
        say("git's own files: %s", git_line.data);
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
        say_damage(&history);
    if (form == FORM_JSON)
        print_json(&review, counts);
    else if (form == FORM_TEXT)
        say_summary(&review, counts);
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
}

void summary_print(const struct context *context, bool json)
{
    summarize_family(context, json ? FORM_JSON : FORM_TEXT);
}

void summary_warn(const struct context *context)
{
    summarize_family(context, FORM_WARNINGS);
}
