/* agentuser create: a context that lives without a command, until it is destroyed or expires. */
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/run_options.h"
#include "client/start.h"
#include "report/dry_run.h"
#include "terminal/output.h"

static void print_account(const struct start *start)
{
    const struct account *account = &start->account;
    if (!start->request.json) {
        print_line("%s", account->name);
        return;
    }
    json_open(NULL, '{');
    json_text("context", account->context);
    json_text("name", start->context.name);
    json_text("account", account->name);
    json_number("uid", account->uid);
    json_number("expires", account->expires);
    json_close('}');
}

int command_create(int argc, char **argv)
{
    AUTO_START struct start start = START_EMPTY;
    if (request_parse(argc, argv, &start.request) < 0) {
        report_failure();
        return EXIT_USAGE;
    }
    if (start.request.help)
        return WANTS_HELP;
    if (*start.request.operands) {
        say("create takes no command: \"%s\" (try agentuser run)", *start.request.operands);
        return EXIT_USAGE;
    }
    if (start.request.report) {
        say("create runs nothing to report on (try agentuser run --context NAME --report FILE)");
        return EXIT_USAGE;
    }
    if (start_prepare(&start) < 0)
        return report_failure();
    if (start.request.dry_run) {
        launch_print(&start.launch, start.request.json);
        return EXIT_SUCCESS;
    }
    if (start_context(&start, true) < 0)
        return report_failure();
    print_account(&start);
    return EXIT_SUCCESS;
}
