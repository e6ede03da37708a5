/* agentuser-helper, the one program that runs as root. format/helper.h has its requests. */
#include "base/channel.h"
#include "base/error.h"
#include "format/reply.h"
#include "root/account/login.h"
#include "root/end.h"
#include "root/probe.h"
#include "root/self/caller.h"
#include "root/self/state.h"
#include "root/serve.h"

#include <sys/socket.h>
#include <unistd.h>

static int know_caller(struct user *ret)
{
    if (geteuid() != ROOT)
        return fail(EPERM, "the helper is not running as root (it must be setuid root, on a file "
                           "system without nosuid, and not started under no_new_privs)");
    TRY(rlimits_check());
    return user_from_process(ret);
}

static int take_root(void)
{
    /* With its real uid gone, the caller can no longer signal us. */
    if (setresgid(ROOT, ROOT, ROOT) < 0 || setresuid(ROOT, ROOT, ROOT) < 0)
        return fail(errno, "cannot become root: %m");
    return state_open();
}

static int serve(int connection, const struct user *caller, const struct record *request)
{
    const char *context;
    int dry_run;
    TRY(capabilities_narrow());
    if (record_is(request, "destroy") && record_get(request, 0, "s", &context) == 0)
        return contexts_end(connection, caller, (struct ending){.wanted = context});
    if (record_is(request, "gc") && record_get(request, 0, "i", &dry_run) == 0)
        return contexts_end(connection, caller, (struct ending){NULL, dry_run, true});
    if (record_is(request, "probe"))
        return probe(connection, caller);
    return fail(EINVAL, "the helper knows no such request (install agentuser again)");
}

int main(void)
{
    int type = 0;
    getsockopt(STDIN_FILENO, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    if (type != SOCK_SEQPACKET) {
        fputs("agentuser-helper: this is for agentuser to run\n", stderr);
        return EXIT_OWN_FAILURE;
    }
    int connection = caller_leave();
    CLEANUP(user_free) struct user caller = {0};
    AUTO_MESSAGE struct message request = {0};
    int result = know_caller(&caller);
    /* While it waits, it is the caller's process: counted as theirs, and theirs to kill. */
    int received = channel_receive(connection, &request);
    if (received > 0 && record_is(&request.record, "prepare")) {
        if (result == 0)
            login_load(&caller, connection);
        received = channel_receive(connection, &request);
    }
    if (received == 0)
        return EXIT_OWN_FAILURE;
    if (result == 0)
        result =
            received < 0 ? fail(received, "the helper cannot read the request: %m") : take_root();
    if (result == 0 && record_is(&request.record, "start"))
        return keep(connection, &caller, &request) < 0 ? EXIT_OWN_FAILURE : 0;
    if (result == 0)
        result = serve(connection, &caller, &request.record);
    answer(connection, result);
    return result < 0 ? EXIT_OWN_FAILURE : 0;
}
