/* agentuser-shell: the login shell of every account. It runs as the account, outside the
 * namespaces, and does nothing there but start the context's own shell inside them. */
#include "base/error.h"
#include "base/variable.h"
#include "client/keeper.h"
#include "client/session.h"
#include "terminal/output.h"
#include "terminal/streams.h"

#include <sys/prctl.h>
#include <unistd.h>

/* Which shell that is, and where its home is, only the context's environment says. */
#define PLAIN_SHELL "exec \"${SHELL:-/bin/sh}\" \"$@\""
#define LOGIN_SHELL "cd; exec \"${SHELL:-/bin/sh}\" -l \"$@\""

static int run_shell(const struct account *account, char **argv, struct ending *ret)
{
    CLEANUP(strings_free) struct strings command = {0};
    CLEANUP(strings_free) struct strings variables = {0};
    strings_add(&command, "/bin/sh");
    strings_add(&command, "-c");
    strings_add(&command, *argv[0] == '-' ? LOGIN_SHELL : PLAIN_SHELL);
    strings_add(&command, "agentuser-shell");
    while (*++argv)
        strings_add(&command, *argv);
    for (char **entry = environ; *entry; entry++)
        if (variable_describes_terminal(*entry))
            strings_add(&variables, *entry);

    AUTO_CLOSE int usher = session_connect(account);
    TRY(usher);
    const struct session session = {
        .account = account,
        .command = command.item,
        .surroundings = {.variables = &variables, .here_if_seen = true},
    };
    return session_run(usher, &session, ret);
}

static int visit(char **argv, struct ending *ret)
{
    struct account account;
    if (account_by_uid(getuid(), &account) < 0)
        return fail(EPERM,
                    "this is the shell of agents' accounts, and uid %u is none (try "
                    "agentuser run)",
                    getuid());
    AUTO_CLOSE int keeper = keeper_enter(&account);
    TRY(keeper);
    TRY(run_shell(&account, argv, ret));
    if (ret->cut_off)
        session_explain_cut(&account);
    return keeper_leave(keeper);
}

int main(int argc, char **argv)
{
    /* The agent shares our uid, and must not reach the caller's terminal and files through us. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || argc < 1 || !streams_hold_closed())
        return EXIT_OWN_FAILURE;
    closefrom(STDERR_FILENO + 1);
    struct ending ending = {0};
    if (visit(argv, &ending) == 0)
        return session_exit(&ending);
    report_failure();
    return EXIT_OWN_FAILURE;
}
