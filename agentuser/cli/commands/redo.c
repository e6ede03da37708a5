/* agentuser redo: takes back the last revert. */
#include "cli/commands/commands.h"
#include "cli/family_each.h"
#include "cli/undo.h"
#include "history/scan.h"
#include "terminal/output.h"

static int redo(const struct flags *flags)
{
    struct marks marks;
    AUTO_SUBJECT struct subject subject = SUBJECT_INIT;
    subject.restores = true;
    if (subject_open(flags->context, !flags->dry_run, &subject) < 0 ||
        scan_marks(subject.context.store, &marks) < 0)
        return report_failure();
    if (marks.redo)
        return undo(&subject, flags, (struct scope){.since = marks.redo, .redo = true});
    AUTO_FREE char *label = context_label(&subject.context);
    say("nothing to redo: %s has no revert to take back", label);
    return subject_thaw(&subject) < 0 ? report_failure() : EXIT_FAILURE;
}

int command_redo(int argc, char **argv)
{
    (void)argc;
    struct flags flags;
    if (!flags_parse(argv, TAKES_CONTEXT | TAKES_DRY_RUN | TAKES_YES | TAKES_FORCE, &flags))
        return EXIT_USAGE;
    return family_each(&flags, FAMILY_REDO, redo);
}
