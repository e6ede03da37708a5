/* agentuser destroy: ends a context now. Its record and its files stay. */
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "client/keeper.h"
#include "report/summary.h"
#include "store/lookup.h"
#include "terminal/output.h"

#include <string.h>

/* A live context that has no record here, as when it is another user's. The helper decides whether
 * we may end it. */
static bool find_account(const char *word, struct account *ret)
{
    if (!is_uuid(word))
        return account_by_name(word, ret) == 0;
    char name[ACCOUNT_NAME_SIZE];
    account_name(word, name);
    return account_by_name(name, ret) == 0 && strcmp(ret->context, word) == 0;
}

int command_destroy(int argc, char **argv)
{
    (void)argc;
    struct flags flags;
    if (!flags_parse(argv, NEEDS_CONTEXT, &flags))
        return EXIT_USAGE;
    AUTO_CONTEXT struct context context = {0};
    struct account account;
    bool recorded = context_find(flags.context, &context) >= 0;
    bool live =
        recorded ? context_is_live(&context, &account) : find_account(flags.context, &account);
    if ((!recorded && !live) || (live && keeper_destroy(account.context) < 0))
        return report_failure();

    if (flags.json) {
        json_open(NULL, '{');
        json_text("context", live ? account.context : context.uuid);
        json_text("account", live ? account.name : NULL);
        json_bool("was_live", live);
        json_close('}');
    }
    if (!live && !flags.json)
        say("%s has already ended", flags.context);
    else if (live && recorded && flags.json)
        summary_warn(&context);
    else if (live && recorded)
        summary_print(&context, false);
    return EXIT_SUCCESS;
}
