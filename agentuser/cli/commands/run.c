/* agentuser run: one command in a context, which ends with it unless it was live before. */
#include "base/error.h"
#include "cli/attend.h"
#include "cli/child.h"
#include "cli/commands/commands.h"
#include "cli/run_options.h"
#include "client/keeper.h"
#include "client/session.h"
#include "client/start.h"
#include "report/dry_run.h"
#include "report/summary.h"
#include "terminal/output.h"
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

static int run_child(const struct request *request)
{
    AUTO_FREE char *shell = user_shell();
    char *just_shell[] = {shell, NULL};
    struct ending ending;
    if (child_run(request, *request->operands ? request->operands : just_shell, &ending) < 0)
        return own_failure();
    return session_exit(&ending);
}

int command_run(int argc, char **argv)
{
    AUTO_START struct start start = START_EMPTY;
    if (request_parse(argc, argv, &start.request) < 0)
        return own_failure();
    if (start.request.help)
        return WANTS_HELP;
    if (child_is_due())
        return run_child(&start.request);
    start.can_hold = !start.request.dry_run;
    if (start_prepare(&start) < 0)
        return own_failure();
    if (start.request.dry_run) {
        launch_print(&start.launch, start.request.json);
        return EXIT_SUCCESS;
    }
    if (streams_check() < 0 || start_context(&start, false) < 0)
        return own_failure();

    struct ending ending;
    if (run_command(&start, &ending) < 0)
        ending.status = own_failure();
    if (!start.was_live)
        finish(&start, &ending);
    else
        leave(&start, &ending);
    return session_exit(&ending);
}
