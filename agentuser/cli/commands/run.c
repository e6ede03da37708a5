/* agentuser run: one command in a context, which ends with it unless it was live before. */
#include "base/error.h"
#include "cli/attend.h"
#include "cli/child.h"
#include "cli/commands/commands.h"
#include "cli/report_file.h"
#include "cli/run_options.h"
#include "cli/run_report.h"
#include "client/keeper.h"
#include "client/session.h"
#include "client/start.h"
#include "report/dry_run.h"
#include "report/summary.h"
#include "terminal/output.h"
#include "terminal/postpone.h"
#include "terminal/streams.h"

#include <pwd.h>
#include <unistd.h>

static char *user_shell(void)
{
    const char *shell = getenv("SHELL");
    if (!shell || !*shell) {
        const struct passwd *user = getpwuid(getuid());
        shell = user && *user->pw_shell ? user->pw_shell : "/bin/sh";
    }
    return xstrdup(shell);
}

static bool show_notice(void *data)
{
    const struct start *start = data;
    return keeper_show_notice(start->keeper);
}

static bool hide_late_secrets(void *data)
{
    struct start *start = data;
    const struct strings *notices = &start->launch.notices;
    size_t told = notices->count;
    if (late_secrets_finish(&start->secrets, &start->context, &start->account) < 0) {
        report_failure();
        start->secrets.has_failed = true;
        channel_say(start->usher, "signal", "ii", SIGKILL, 0);
    }
    while (!start->request.quiet && told < notices->count)
        say("%s", notices->item[told++]);
    return false;
}

static int run_command(struct start *start, struct ending *ret)
{
    char **operands = start->request.operands;
    AUTO_FREE char *shell = *operands ? NULL : user_shell();
    char *just_shell[] = {shell, NULL};
    struct session session = {
        .account = &start->account,
        .command = shell ? just_shell : operands,
        .surroundings.directory = start->launch.directory,
    };
    if (start->was_live)
        session.surroundings.variables = &start->launch.environment;
    else
        session.watches[session.watch_count++] =
            (struct session_watch){start->keeper, show_notice, start};
    if (start->secrets.is_due)
        session.watches[session.watch_count++] =
            (struct session_watch){start->secrets.done, hide_late_secrets, start};
    CLEANUP(attendant_leave) struct attendant attendant;
    attendant_join(&attendant, start, &session);
    return session_run(start->usher, &session, ret);
}

static void finish(struct start *start, struct ending *ending)
{
    int result = start_end(start);
    if (result != 0)
        report_failure();
    else if (ending->cut_off)
        session_explain_cut(&start->account);
    if (result < 0 || start->secrets.has_failed)
        ending->status = EXIT_OWN_FAILURE;
    broker_link_finish(&start->broker, start->request.quiet);
}

static void summarize(const struct start *start)
{
    if (start->request.quiet && !start->request.json)
        summary_warn(&start->context);
    else
        summary_print(&start->context, start->request.json);
}

static int own_failure(void)
{
    report_failure();
    return EXIT_OWN_FAILURE;
}

static void leave(const struct start *start, struct ending *ending)
{
    if (ending->cut_off)
        session_explain_cut(&start->account);
    if (keeper_leave(start->keeper) < 0)
        ending->status = own_failure();
}

static int run_child(const struct request *request, struct ending *ret)
{
    AUTO_FREE char *shell = user_shell();
    char *just_shell[] = {shell, NULL};
    return child_run(request, *request->operands ? request->operands : just_shell, ret);
}

/* 1 if a context was started or entered. Fails with a message. */
static int run(struct start *start, struct report_file *report, struct ending *ret)
{
    if (child_is_due())
        return run_child(&start->request, ret);
    start->can_hold = !start->request.dry_run;
    TRY(start_prepare(start));
    TRY(report_file_check(report, &start->launch.plan, start->was_live));
    if (start->request.dry_run) {
        start->launch.report = report->path ? report->path : start->request.report;
        launch_print(&start->launch, start->request.json);
        return 0;
    }
    TRY(streams_check());
    TRY(start_context(start, false));
    if (!postpone_block() && run_command(start, ret) < 0)
        ret->status = own_failure();
    if (!start->was_live)
        finish(start, ret);
    else
        leave(start, ret);
    return 1;
}

/* Tells of the run in each way that was asked for. `result` is that of run(). */
static int conclude(const struct start *start, struct report_file *report, int result,
                    struct ending *ending)
{
    const struct request *request = &start->request;
    if (result < 0)
        ending->status = own_failure();
    if (postponed_signal())
        ending->status = SIGNALLED + postponed_signal();
    if (!request->dry_run &&
        run_report(report, result > 0 ? &start->context : NULL, ending->status) < 0)
        ending->status = own_failure();
    /* The summary stays the last line. */
    if (request->json && run_error(ending->status)) {
        json_aside(!request->dry_run);
        json_error(run_error(ending->status), ending->status);
        json_aside(false);
    }
    postpone_end();
    if (result > 0 && !start->was_live)
        summarize(start);
    return session_exit(ending);
}

/* `result` is that of reading the options: if they are wrong, that stays the failure. */
static int open_report(const struct request *request, int result, struct report_file *ret)
{
    if (!request->report)
        return result;
    AUTO_FREE char *mistake = result < 0 ? xstrdup(failure()) : NULL;
    if (!request->dry_run)
        postpone_signals();
    int opened = report_file_open(request->report, ret);
    if (opened == 0 && !request->dry_run)
        opened = report_file_clear(ret);
    return mistake ? fail(result, "%s", mistake) : opened;
}

int refuse_run(int argc, char **argv, bool may_write)
{
    AUTO_FREE char *cause = xstrdup(failure());
    AUTO_START struct start start = START_EMPTY;
    AUTO_REPORT_FILE struct report_file report = REPORT_FILE_NONE;
    (void)request_parse(argc, argv, &start.request);
    if (!may_write || (start.request.report && *start.request.report != '/'))
        start.request.report = NULL;
    const int result = open_report(&start.request, fail(EINVAL, "%s", cause), &report);
    return conclude(&start, &report, result, &(struct ending){0});
}

int command_run(int argc, char **argv)
{
    AUTO_START struct start start = START_EMPTY;
    AUTO_REPORT_FILE struct report_file report = REPORT_FILE_NONE;
    struct ending ending = {0};
    int result = request_parse(argc, argv, &start.request);
    if (result == 0 && start.request.help)
        return WANTS_HELP;
    result = open_report(&start.request, result, &report);
    if (result == 0)
        result = run(&start, &report, &ending);
    return conclude(&start, &report, result, &ending);
}
