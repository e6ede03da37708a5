/* agentuser files: what a context created, modified, deleted and renamed. */
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/family_each.h"
#include "client/subject.h"
#include "report/changes.h"
#include "report/guarded.h"
#include "terminal/output.h"

static void add_note(struct buf *notes, bool applies, const char *note)
{
    if (applies)
        buf_printf(notes, "%s%s", notes->size ? ", " : "  (", note);
}

static void print_change(const struct change *change)
{
    AUTO_FREE char *names = change_names(change);
    AUTO_BUF struct buf notes = {0};
    add_note(&notes, change->kind == CHANGE_RENAMED && change_is_also_modified(change), "modified");
    add_note(&notes, change_is_outdated(change), "changed since");
    add_note(&notes, change_has_user_version(change), "you changed it in between");
    add_note(&notes, change_is_unsaved(change),
             change_is_exempt(change) ? "exempt" : "not revertible");
    add_note(&notes, change->hidden || change->problem, "cannot be checked");
    buf_text(&notes, notes.size ? ")" : "");
    print_line("%-8s  %-6s  %s%s", change_word(change->kind), change->tagged ? "tagged" : "-",
               names, notes.data);
}

static void print_changes(const struct subject *subject, bool json)
{
    size_t count = waiting_count_selected(&subject->waiting);
    for (size_t i = 0; i < subject->review.count; i++) {
        const struct change *change = &subject->review.changes[i];
        if (!change->selected || !change_is_listed(change) ||
            waiting_explains(&subject->waiting, change))
            continue;
        count++;
        if (json) {
            json_open(NULL, '{');
            change_json(change);
            json_close('}');
        } else {
            print_change(change);
        }
    }
    if (!json)
        waiting_print(&subject->waiting, NULL);
    AUTO_FREE char *label = context_label(&subject->context);
    if (!count && !json)
        say("%s has no changes", label);
}

static int list_files(const struct flags *flags)
{
    AUTO_SUBJECT struct subject subject = SUBJECT_INIT;
    if (subject_open(flags->context, false, &subject) < 0 ||
        subject_review(&subject, &flags->selection, (struct scope){0}) < 0)
        return report_failure();
    if (flags->json) {
        json_open(NULL, '{');
        history_json(&subject.history);
        json_open("files", '[');
    }
    print_changes(&subject, flags->json);
    if (flags->json) {
        json_close(']');
        waiting_json(&subject.waiting);
        json_close('}');
    }
    return EXIT_SUCCESS;
}

int command_files(int argc, char **argv)
{
    (void)argc;
    struct flags flags;
    if (!flags_parse(argv, TAKES_CONTEXT | TAKES_PATHS | TAKES_SINCE, &flags))
        return EXIT_USAGE;
    return family_each(&flags, FAMILY_LOOK, list_files);
}
