/* agentuser-usher: the first process of a context. It has no privilege. It confines itself, starts
 * a leader for each connection, and takes the account's processes with it when the keeper is gone.
 */
#include "base/channel.h"
#include "base/error.h"
#include "base/text.h"
#include "filter/load.h"
#include "format/account.h"
#include "format/helper.h"
#include "format/reply.h"
#include "usher/clear.h"
#include "usher/hold.h"
#include "usher/home.h"
#include "usher/leader.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

struct usher {
    uid_t owner;
    unsigned watch;
    enum exec_rule exec;
    int inbox, outbox; /* by which leaders hand us new defaults */
    struct setting defaults;
    int release; /* see usher/hold.h; or -1 */
};

static bool started_by_keeper(int argc, char **argv, struct usher *ret)
{
    int64_t owner, watch, exec;
    if (argc < 6 || !is_uuid(argv[4]) || parse_count(argv[1], &owner) < 0 || owner >= UINT32_MAX ||
        parse_count(argv[2], &watch) < 0 || watch > WATCH_ALL || parse_count(argv[3], &exec) < 0 ||
        exec > EXEC_DENY)
        return false;
    ret->owner = (uid_t)owner;
    ret->watch = (unsigned)watch;
    ret->exec = (enum exec_rule)exec;
    int listening = 0;
    socklen_t size = sizeof listening;
    return getsockopt(USHER_LISTENER, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) == 0 &&
           listening && fcntl(USHER_LIFELINE, F_GETFD) >= 0;
}

/* Only at the basic level are we not process 1. There /tmp is shared. */
static int name_account(const char *context, const char *lasting_home, const char *home_at)
{
    char name[ACCOUNT_NAME_SIZE];
    account_name(context, name);
    AUTO_FREE char *home = xprintf(LIVE_DIR "/%s/home", name);
    TRY(home_settle(*lasting_home ? lasting_home : home, home_at));
    TRY(or_errno(setenv("USER", name, 1)));
    TRY(or_errno(setenv("LOGNAME", name, 1)));
    TRY(or_errno(setenv("AGENTUSER_CONTEXT", context, 1)));
    return getpid() == 1 ? 0 : or_errno(setenv("TMPDIR", home, 1));
}

/* Returns whether the warden is ready for the agent. */
static bool confine(const struct usher *usher)
{
    AUTO_CLOSE int listener = -1;
    AUTO_MESSAGE struct message go = {0};
    AUTO_BUF struct buf done = {0};
    const int result = filter_agent(usher->watch, usher->exec, &listener);
    if (result < 0) {
        answer(USHER_TRAPS, result);
        return false;
    }
    record_add(&done, "done", "");
    return channel_send(USHER_TRAPS, &done, &listener, listener >= 0) == 0 &&
           channel_receive(USHER_TRAPS, &go) > 0;
}

static int prepare(struct usher *usher)
{
    /* A client's descriptor must never land on a standard one. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            TRY(or_errno(open("/dev/null", O_RDWR)));
    closefrom(USHER_LIFELINE + 1);
    TRY(or_errno(setsid()));
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    /* Orphans come to us, and the kernel reaps them. */
    signal(SIGCHLD, SIG_IGN);
    TRY(or_errno(prctl(PR_SET_CHILD_SUBREAPER, 1)));
    TRY(or_errno(fcntl(USHER_LISTENER, F_SETFL, O_NONBLOCK)));
    usher->release = -1;
    return make_channel(&usher->inbox, &usher->outbox);
}

static void admit(struct usher *usher)
{
    AUTO_CLOSE int client = accept4(USHER_LISTENER, NULL, NULL, SOCK_CLOEXEC);
    uid_t peer;
    if (client < 0 || channel_peer(client, &peer) < 0)
        return;
    bool in_charge = peer == usher->owner || peer == 0;
    if (!in_charge && peer != getuid()) {
        channel_say(client, "failed", "s", "this context is another user's");
        return;
    }
    if (!hold_is_on(usher->release))
        close_at(&usher->release);
    pid_t leader = fork();
    if (leader < 0) {
        fail_with(errno, "cannot start a session: %m");
        channel_say(client, "failed", "s", failure());
    } else if (leader == 0) {
        close(USHER_LISTENER);
        close(USHER_LIFELINE);
        close(usher->inbox);
        if (!in_charge)
            close_at(&usher->outbox);
        _exit(leader_serve(client, usher->outbox, usher->release, &usher->defaults));
    }
}

static void take_defaults(struct usher *usher)
{
    AUTO_MESSAGE struct message message = {0};
    if (channel_receive(usher->inbox, &message) <= 0 || message.fd_count != 1)
        return;
    if (record_is(&message.record, "hold") && usher->release < 0)
        usher->release = TAKE_FD(message.fd[0]);
    else if (record_is(&message.record, "defaults"))
        setting_read_defaults(message.fd[0], &usher->defaults);
}

static void serve(struct usher *usher)
{
    for (;;) {
        struct pollfd watch[] = {
            {USHER_LIFELINE, POLLIN, 0}, {usher->inbox, POLLIN, 0}, {USHER_LISTENER, POLLIN, 0}};
        char byte;
        if (TEMP_FAILURE_RETRY(poll(watch, COUNT(watch), -1)) < 0 ||
            (watch[0].revents && read(USHER_LIFELINE, &byte, 1) <= 0))
            return;
        /* Defaults go first: their sender may already have connected again. */
        if (watch[1].revents)
            take_defaults(usher);
        else if (watch[2].revents)
            admit(usher);
    }
}

/* When process 1 exits, the kernel kills the rest of its namespace. Elsewhere we do, but only with
 * proof that this uid is an agent's: else it would end all of a person's programs. */
static void kill_account(void)
{
    struct account account;
    if (getpid() != 1 && getuid() != 0 && getuid() == geteuid() &&
        account_by_uid(getuid(), &account) == 0)
        kill(-1, SIGKILL);
}

static int clear(char *const *directories)
{
    if (clear_leavings(directories) == 0)
        return EXIT_SUCCESS;
    fputs(failure(), stderr);
    return EXIT_OWN_FAILURE;
}

int main(int argc, char **argv)
{
    /* The agent shares our uid, and must not take over the lifeline or the socket. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0)
        return EXIT_OWN_FAILURE;
    if (argc >= 2 && strcmp(argv[1], USHER_CLEAR) == 0)
        return clear(argv + 2);
    static struct usher usher;
    if (!started_by_keeper(argc, argv, &usher)) {
        fputs("agentuser-usher: only agentuser starts this program (try agentuser run)\n", stderr);
        return EXIT_OWN_FAILURE;
    }
    if (!confine(&usher))
        return EXIT_OWN_FAILURE;
    if (name_account(argv[4], argv[5], argv[6]) < 0 || prepare(&usher) < 0) {
        perror("agentuser-usher: cannot start");
        return EXIT_OWN_FAILURE;
    }
    serve(&usher);
    kill_account();
    return EXIT_SUCCESS;
}
