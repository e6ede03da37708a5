/* agentuser revert: takes back what a context changed. */
#include "cli/commands/commands.h"
#include "cli/family_each.h"
#include "cli/undo.h"
#include "terminal/output.h"

static int revert(const struct flags *flags)
{
    AUTO_SUBJECT struct subject subject = SUBJECT_INIT;
    subject.restores = true;
    if (subject_open(flags->context, !flags->dry_run, &subject) < 0)
        return report_failure();
    return undo(&subject, flags, (struct scope){0});
}

int command_revert(int argc, char **argv)
{
    (void)argc;
    struct flags flags;
    if (!flags_parse(
            argv, TAKES_CONTEXT | TAKES_PATHS | TAKES_DRY_RUN | TAKES_YES | TAKES_FORCE | TAKES_TO,
            &flags))
        return EXIT_USAGE;
    if (flags.patch && flags.json) {
        say("--patch asks questions, so it has no --json (use --merge, with paths or --turn)");
        return EXIT_USAGE;
    }
    return family_each(&flags, FAMILY_REVERT, revert);
}
