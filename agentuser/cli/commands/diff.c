/* agentuser diff: what a context changed, as a patch. */
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/overview.h"
#include "client/sight.h"
#include "report/changes.h"
#include "report/comparison.h"
#include "report/guarded.h"
#include "report/patch_binary.h"
#include "report/viewer.h"
#include "terminal/output.h"
#include "terminal/pager.h"

#include <string.h>
#include <unistd.h>

struct showing {
    const struct flags *flags;
    const struct overview *overview;
    const char *project;
    enum binary_form form;
    struct viewer viewer;
    struct strings exposed;
    size_t files, added, removed;
    size_t in_git;      /* left out */
    size_t unappliable; /* shown, at paths that git refuses */
    size_t incomplete;
};

static bool is_in_git(const char *path)
{
    for (const char *at = path; (at = strstr(at, ".git")); at++)
        if ((at == path || at[-1] == '/') && (at[4] == '/' || at[4] == '\0'))
            return true;
    return false;
}

/* Whether it is git's own bookkeeping, which nobody asked for. */
static bool is_left_out(const struct showing *showing, const struct subject *subject,
                        const struct change *change)
{
    const char *path = change->track->path;
    if (!change_is_gits_own(&subject->context, &showing->exposed, change))
        return false;
    for (size_t i = 0; i < subject->paths.count; i++)
        if (is_in_git(subject->paths.item[i]) && path_below(subject->paths.item[i], path))
            return false;
    return true;
}

/* The two patches of a comparison, taken as one. */
static struct patch join(const struct comparison *it)
{
    const struct patch *a = &it->patches[0], *b = &it->patches[1];
    return (struct patch){.added = a->added + b->added,
                          .removed = a->removed + b->removed,
                          .binary = a->binary || b->binary};
}

static void print_json(const struct change *change, const struct waiting_file *file,
                       const struct comparison *it, bool with_patch)
{
    const struct patch sum = join(it);
    AUTO_BUF struct buf text = {0};
    buf_text(&text, "");
    for (const struct patch *patch = it->patches; patch < it->patches + COUNT(it->patches);
         patch++) {
        buf_text(&text, patch->head.size ? patch->head.data : "");
        buf_text(&text, patch->hunks.size ? patch->hunks.data : "");
    }
    json_open(NULL, '{');
    if (change)
        change_json(change);
    else
        waiting_file_json(file);
    json_bool("waiting", !change);
    json_number("added", (int64_t)sum.added);
    json_number("removed", (int64_t)sum.removed);
    json_bool("binary", sum.binary);
    json_strings("notes", &it->notes);
    if (with_patch)
        json_text("patch", text.data);
    json_close('}');
}

static void print_stat(const struct comparison *it)
{
    const struct patch sum = join(it);
    AUTO_BUF struct buf line = {0};
    AUTO_FREE char *added = xprintf("+%zu", sum.added), *removed = xprintf("-%zu", sum.removed);
    AUTO_FREE char *old = text_escape(it->old_name), *new = text_escape(it->new_name);
    buf_printf(&line, "%7s %7s  %s", sum.binary ? "binary" : added, sum.binary ? "" : removed, old);
    if (strcmp(old, new) != 0)
        buf_printf(&line, " -> %s", new);
    for (size_t i = 0; i < it->notes.count; i++)
        buf_printf(&line, "  (%s)", it->notes.item[i]);
    buf_text(&line, "\n");
    pager_print(&line, it->notes.count ? STYLE_NOTE : STYLE_PLAIN);
}

static void print_patches(const struct comparison *it)
{
    AUTO_BUF struct buf notes = {0};
    for (size_t i = 0; i < it->notes.count; i++) {
        buf_text(&notes, "# ");
        patch_quote(&notes, "", it->new_name);
        buf_printf(&notes, ": %s\n", it->notes.item[i]);
    }
    pager_print(&notes, STYLE_NOTE);
    for (size_t i = 0; i < COUNT(it->patches); i++) {
        pager_print(&it->patches[i].head, STYLE_HEAD);
        pager_print(&it->patches[i].hunks, it->patches[i].binary ? STYLE_PLAIN : STYLE_HUNKS);
    }
}

static bool git_refuses(const char *name)
{
    return strncmp(name, "../", 3) == 0 || is_in_git(name);
}

static int open_in_tool(struct viewer *viewer, const struct comparison *it)
{
    for (size_t i = 0; i < it->notes.count; i++)
        say("%s: %s", it->new_name, it->notes.item[i]);
    const struct patch sum = join(it);
    return sum.added || sum.removed || sum.binary ? viewer_open(viewer, &it->old, &it->new) : 0;
}

/* It is of a `change`, or else of a `file` that waits. */
static int show_comparison(struct showing *showing, const struct change *change,
                           const struct waiting_file *file, const struct comparison *it)
{
    const struct flags *flags = showing->flags;
    if (!it->patches[0].head.size && !it->patches[1].head.size && !it->notes.count)
        return 0;
    showing->files++;
    showing->added += join(it).added;
    showing->removed += join(it).removed;
    showing->incomplete += it->incomplete;
    showing->unappliable += git_refuses(it->old_name) || git_refuses(it->new_name);
    if (flags->tool)
        return open_in_tool(&showing->viewer, it);
    if (flags->json)
        print_json(change, file, it, !flags->stat);
    else if (flags->stat)
        print_stat(it);
    else
        print_patches(it);
    return 0;
}

static int show_change(struct showing *showing, struct review *review, const struct change *change)
{
    AUTO_COMPARISON struct comparison it = {0};
    const char *bar = sight_bars_content(change);
    if (!bar)
        TRY(comparison_make(review, change, showing->project, showing->form, &it));
    bar = bar ? bar : sight_bars_content(change); /* The user may just have replaced the file. */
    bar = bar ? bar : sight_bars_text(change->track->path, &it.old.bytes);
    bar = bar ? bar : sight_bars_text(change->track->path, &it.new.bytes);
    if (bar && !change_is_directory(change))
        comparison_withhold(change, showing->project, bar, &it);
    return show_comparison(showing, change, NULL, &it);
}

static int show_waiting(struct showing *showing, const struct waiting_file *file)
{
    AUTO_COMPARISON struct comparison it = {0};
    TRY(comparison_of_waiting(file, showing->project, showing->form, &it));
    return show_comparison(showing, NULL, file, &it);
}

static int show_changes(struct showing *showing, struct subject *subject)
{
    for (size_t i = 0; i < subject->review.count && !ferror(stdout); i++) {
        const struct change *change = &subject->review.changes[i];
        if (!change->selected || !change->kind || change_is_old_name(change) ||
            waiting_explains(&subject->waiting, change) ||
            overview_is_folded(showing->overview, change))
            continue;
        if (is_left_out(showing, subject, change))
            showing->in_git++;
        else
            TRY(show_change(showing, &subject->review, change));
    }
    for (size_t i = 0; i < subject->waiting.count; i++)
        if (subject->waiting.item[i].selected)
            TRY(show_waiting(showing, &subject->waiting.item[i]));
    return 0;
}

static int show_json(struct showing *showing, struct subject *subject)
{
    json_open(NULL, '{');
    history_json(&subject->history);
    json_text("project", showing->project);
    json_open("files", '[');
    int result = show_changes(showing, subject);
    json_close(']');
    json_number("left_out", (int64_t)showing->in_git);
    json_close('}');
    return result;
}

static int show_text(struct showing *showing, struct subject *subject)
{
    const struct flags *flags = showing->flags;
    const struct overview *overview = showing->overview;
    size_t listed = 0;
    if (!flags->tool)
        viewer_start_pager(&subject->context);
    if (overview->folds && !flags->stat) {
        listed = overview_print_sources(overview, false);
        listed += overview_print_folded(overview);
        if (listed)
            putchar('\n');
    }
    int result = show_changes(showing, subject);
    result = flags->tool && result == -ECANCELED ? 0 : result;
    if (flags->stat && showing->files)
        print_line("%zu file%s changed, %zu line%s added, %zu removed", showing->files,
                   plural(showing->files), showing->added, plural(showing->added),
                   showing->removed);
    if (flags->stat)
        listed = overview_print_folded(overview);
    if (!flags->tool)
        pager_stop();
    fflush(stdout);
    AUTO_FREE char *label = context_label(&subject->context);
    if (showing->in_git)
        say("left out %zu change%s in .git (name it after \"--\" to see them)", showing->in_git,
            plural(showing->in_git));
    else if (!showing->files && !listed && result == 0)
        say("%s has no %s to files%s", label, changes_noun(&subject->context),
            flags->no_ignored || flags->exclude_count ? " that are not left out" : "");
    overview_say_earlier(overview, flags, "diff");
    if (showing->unappliable && !flags->stat && !overview->folds)
        say("git apply will refuse %zu path%s in .git or outside %s (name the others after \"--\")",
            showing->unappliable, plural(showing->unappliable), showing->project);
    return result;
}

static int show(const struct flags *flags)
{
    AUTO_SUBJECT struct subject subject = SUBJECT_INIT;
    TRY(subject_open(flags->context, false, &subject));
    close_at(&subject.keeper);
    TRY(subject_review(&subject, &flags->selection, (struct scope){0}));
    AUTO_OVERVIEW struct overview overview = overview_make(&subject, flags);
    struct showing showing = {
        .flags = flags,
        .overview = &overview,
        .project = overview.project,
        .form =
            flags->binary && !flags->stat ? patch_binary_form(overview.project) : BINARY_LEFT_OUT,
        .viewer = {&subject.context, flags->tool, .asks = !flags->yes && isatty(STDIN_FILENO)}};
    exposed_paths(&subject.context, &showing.exposed);
    const int result = (flags->json ? show_json : show_text)(&showing, &subject);
    strings_free(&showing.exposed);
    TRY(result);
    if (showing.incomplete)
        return fail(ENODATA, "the content of %zu file%s could not be shown (see the notes)",
                    showing.incomplete, plural(showing.incomplete));
    return 0;
}

int command_diff(int argc, char **argv)
{
    (void)argc;
    struct flags flags;
    if (!flags_parse(argv,
                     TAKES_CONTEXT | TAKES_PATHS | TAKES_FORM | TAKES_SINCE | TAKES_TO |
                         TAKES_SIEVE | TAKES_ALL | TAKES_YES,
                     &flags))
        return EXIT_USAGE;
    /* For an agent this process is the user's, outside the context. */
    if (flags.tool && (sight_context() || flags.json || flags.stat)) {
        say(sight_context() ? "--tool does not work inside a context (pipe the patch into it)"
                            : "--tool goes with neither --json nor --stat");
        return EXIT_USAGE;
    }
    return show(&flags) < 0 ? report_failure() : EXIT_SUCCESS;
}
