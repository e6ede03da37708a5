/* agentuser files: what a context created, modified, deleted and renamed. */
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/family_each.h"
#include "cli/overview.h"
#include "report/changes.h"
#include "report/guarded.h"
#include "terminal/output.h"

static void print_json(const struct overview *overview)
{
    const struct subject *subject = overview->subject;
    json_open(NULL, '{');
    history_json(&subject->history);
    json_open("files", '[');
    for (size_t i = 0; i < subject->review.count; i++) {
        if (!overview_lists(overview, &subject->review.changes[i]))
            continue;
        json_open(NULL, '{');
        change_json(&subject->review.changes[i]);
        json_close('}');
    }
    json_close(']');
    waiting_json(&subject->waiting);
    json_close('}');
}

static void print_text(const struct overview *overview, const struct flags *flags)
{
    const struct context *context = &overview->subject->context;
    AUTO_FREE char *label = context_label(context);
    size_t count = overview_print_sources(overview, true);
    count += overview_print_folded(overview);
    fflush(stdout);
    if (!count)
        say("%s has no %s%s", label, changes_noun(context),
            flags->no_ignored || flags->exclude_count ? " that are not left out" : "");
    overview_say_earlier(overview, flags, "files");
}

static int list_files(const struct flags *flags)
{
    AUTO_SUBJECT struct subject subject = SUBJECT_INIT;
    if (subject_open(flags->context, false, &subject) < 0 ||
        subject_review(&subject, &flags->selection, (struct scope){0}) < 0)
        return report_failure();
    AUTO_OVERVIEW struct overview overview = overview_make(&subject, flags);
    if (flags->json)
        print_json(&overview);
    else
        print_text(&overview, flags);
    return EXIT_SUCCESS;
}

int command_files(int argc, char **argv)
{
    (void)argc;
    struct flags flags;
    if (!flags_parse(argv, TAKES_CONTEXT | TAKES_PATHS | TAKES_SINCE | TAKES_SIEVE | TAKES_ALL,
                     &flags))
        return EXIT_USAGE;
    return family_each(&flags, FAMILY_LOOK, list_files);
}
