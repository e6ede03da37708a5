#include "cli/overview.h"

#include "base/path.h"
#include "client/sight.h"
#include "history/retell.h"
#include "policy/gitignore.h"
#include "report/changes.h"
#include "report/earlier.h"
#include "report/git_lines.h"
#include "report/guarded.h"
#include "report/line_counts.h"
#include "survey/prepare.h"
#include "terminal/output.h"

#include <string.h>
#include <unistd.h>

enum { COMMITS_SHOWN = 20 };

static char *project_of(const struct context *context)
{
    AUTO_PLAN struct plan plan = {0};
    const char *top = context_load_plan(context, &plan) < 0 ? NULL : launch_work_tree(&plan);
    const char *started = context->directory;
    return xstrdup(top ? top : path_is_clean(started) && sight_has_name(started) ? started : "/");
}

/* One with a slash inside starts at the project. Any other holds outside it too. */
static void add_pattern(struct gitignore *rules, const char *project, const char *typed)
{
    const char *inside = *typed == '/' && project[1] ? path_below(project, typed) : NULL;
    AUTO_FREE char *pattern =
        inside ? xprintf("/%s", inside)
               : xprintf("%s%s", *typed == '#' ? "\\" : "", typed + (strncmp(typed, "./", 2) == 0));
    const char *slash = strchr(pattern, '/');
    gitignore_add(rules, slash && slash[1] ? project : "/", pattern);
}

static bool is_excluded(const struct gitignore *rules, const char *project, const char *path,
                        bool is_directory)
{
    for (const char *at = path_below(project, path) ?: path + 1; *at; at += *at == '/') {
        at = strchrnul(at, '/');
        if (gitignore_judge(rules, path, (size_t)(at - path), *at || is_directory) ==
            GITIGNORE_IGNORES)
            return true;
    }
    return false;
}

static void leave_out(const struct overview *overview, const struct flags *flags)
{
    struct subject *subject = overview->subject;
    const char *project = overview->project;
    CLEANUP(gitignore_free) struct gitignore rules = {0};
    for (unsigned i = 0; i < flags->exclude_count; i++)
        add_pattern(&rules, project, flags->excludes[i]);
    for (size_t i = 0; i < subject->review.count; i++) {
        struct change *change = &subject->review.changes[i];
        if (!change->kind)
            continue;
        const struct change *source = change->kind == CHANGE_RENAMED ? change->from : change;
        const bool is_directory = change_is_directory(change);
        if ((flags->no_ignored && outline_sort(&overview->outline, change) != SORT_SOURCE) ||
            (is_excluded(&rules, project, change->track->path, is_directory) &&
             is_excluded(&rules, project, source->track->path, is_directory)))
            change->selected = false;
    }
    for (size_t i = 0; i < subject->waiting.count; i++)
        if (is_excluded(&rules, project, subject->waiting.item[i].path, false))
            subject->waiting.item[i].selected = false;
}

struct overview overview_make(struct subject *subject, const struct flags *flags)
{
    const bool for_person = flags->tool || (!flags->json && isatty(STDOUT_FILENO));
    struct overview overview = {subject, project_of(&subject->context),
                                .folds = for_person && !flags->all};
    if (for_person)
        retell_renames(&subject->review);
    retell_lines(&subject->review);
    if (overview.folds || flags->no_ignored)
        overview.outline =
            outline_make(&subject->review, flags->no_ignored ? NULL : &subject->paths,
                         sight_context() ? sight_has_content : NULL);
    if (flags->no_ignored || flags->exclude_count)
        leave_out(&overview, flags);
    return overview;
}

void overview_free(struct overview *overview)
{
    outline_free(&overview->outline);
    free_at(&overview->project);
}

bool overview_lists(const struct overview *overview, const struct change *change)
{
    return change->selected && change_is_listed(change) &&
           !waiting_explains(&overview->subject->waiting, change);
}

bool overview_is_folded(const struct overview *overview, const struct change *change)
{
    return overview->folds && outline_sort(&overview->outline, change) != SORT_SOURCE;
}

static void add_note(struct buf *notes, bool applies, const char *note)
{
    if (applies)
        buf_printf(notes, "%s%s", notes->size ? ", " : "  (", note);
}

static void print_change(const struct change *change, struct line_count count, bool with_tag)
{
    AUTO_FREE char *names = change_names(change), *lines = line_count_text(count, "  ", "");
    AUTO_BUF struct buf notes = {0};
    add_note(&notes, change->kind == CHANGE_RENAMED && change_is_also_modified(change), "modified");
    add_note(&notes, change_is_outdated(change), "changed since");
    add_note(&notes, change_has_user_version(change), "you changed it in between");
    add_note(&notes, change_is_unsaved(change),
             change_is_exempt(change) ? "exempt" : "not revertible");
    add_note(&notes, change->hidden || change->problem, "cannot be checked");
    buf_text(&notes, notes.size ? ")" : "");
    print_line("%-8s  %s%s%s%s", change_word(change->kind),
               !with_tag        ? ""
               : change->tagged ? "tagged  "
                                : "-       ",
               names, lines, notes.data);
}

size_t overview_print_sources(const struct overview *overview, bool with_tags)
{
    struct subject *subject = overview->subject;
    struct count_budget budget = LISTING_BUDGET;
    size_t count = waiting_count_selected(&subject->waiting);
    for (size_t i = 0; i < subject->review.count && !ferror(stdout); i++) {
        const struct change *change = &subject->review.changes[i];
        if (!overview_lists(overview, change) || overview_is_folded(overview, change))
            continue;
        count++;
        print_change(change,
                     overview->folds ? line_count_of(&subject->review, change, &budget)
                                     : (struct line_count){0},
                     with_tags);
    }
    waiting_print(&subject->waiting, NULL, with_tags);
    return count;
}

size_t overview_print_folded(const struct overview *overview)
{
    struct review *review = &overview->subject->review;
    AUTO_FOLDS struct folds folds = {0};
    CLEANUP(strings_free) struct strings lines = {0};
    size_t count = 0;
    for (size_t i = 0; i < review->count; i++) {
        const struct change *change = &review->changes[i];
        if (overview_lists(overview, change) && overview_is_folded(overview, change)) {
            folds_add(&folds, &overview->outline, change);
            count++;
        }
    }
    AUTO_FREE char *in_git = folds_describe_git(&folds);
    if (in_git)
        git_lines_tell(&overview->outline, COMMITS_SHOWN, &lines);
    for (size_t i = 0; i < lines.count; i++)
        print_line("%-8s  %s", "git", lines.item[i]);
    if (in_git)
        print_line("%-8s  its own files (%s)", "git", in_git);
    strings_free(&lines);
    folds_describe(&folds, NULL, &lines);
    for (size_t i = 0; i < lines.count; i++)
        print_line("%-8s  %s", "ignored", lines.item[i]);
    return count;
}

void overview_say_earlier(const struct overview *overview, const struct flags *flags,
                          const char *command)
{
    const struct subject *subject = overview->subject;
    if (!flags->context && !flags->json && !waiting_count_selected(&subject->waiting))
        earlier_say(&subject->review, command);
}
