#include "client/keeper.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "client/listener.h"
#include "format/helper.h"
#include "terminal/output.h"
#include "terminal/prompt.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A keeper can outlive us, so it gets none of our descriptors: `$(agentuser create)` would wait. */
static _Noreturn void execute(const char *path, char **arguments, char **environment,
                              int connection, volatile int *ret_error)
{
    if (dup2(connection, STDIN_FILENO) >= 0 &&
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO) >= 0 &&
        dup2(STDOUT_FILENO, STDERR_FILENO) >= 0) {
        closefrom(STDERR_FILENO + 1);
        execve(path, arguments, environment);
    }
    *ret_error = errno;
    _exit(EXIT_OWN_FAILURE);
}

/* posix_spawn would first reset each signal, of which we catch none here. */
static int spawn(const char *path, char **arguments, char **environment, int connection,
                 pid_t *ret_pid)
{
    volatile int error = 0;
    const pid_t child = vfork(); // NOLINT(*vfork)
    if (child == 0)
        execute(path, arguments, environment, connection, &error); // NOLINT(*.Vfork)
    TRY(or_errno(child));
    if (error)
        waitpid(child, NULL, 0);
    else if (ret_pid)
        *ret_pid = child;
    return -error;
}

int companion_run(const char *path, char **arguments, char **environment, pid_t *ret_pid)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return fail(errno, "cannot make a socket for %s: %m", path);
    AUTO_CLOSE int ours = pair[0];
    AUTO_CLOSE int theirs = pair[1];
    int result = spawn(path, arguments, environment, theirs, ret_pid);
    if (result < 0)
        return fail(result, "cannot start %s: %m (try agentuser doctor)", path);
    return TAKE_FD(ours);
}

int companion_spawn(const char *path, char **environment, pid_t *ret_pid)
{
    return companion_run(path, (char *[]){(char *)path_name(path), NULL}, environment, ret_pid);
}

int keeper_spawn_process(pid_t *ret_pid)
{
    return companion_spawn(HELPER_PATH, (char *[]){NULL}, ret_pid);
}

static int early = -1;

void keeper_spawn_early(void)
{
    early = keeper_spawn();
    if (early >= 0)
        channel_say(early, "prepare", "");
}

int keeper_spawn(void)
{
    return early >= 0 ? TAKE_FD(early) : keeper_spawn_process(NULL);
}

int keeper_connect(const struct account *account)
{
    AUTO_FREE char *path = xprintf("%s/%s/keeper", LIVE_DIR, account->name);
    int keeper = channel_connect(path);
    if (keeper == -ECONNREFUSED || keeper == -ENOENT)
        return fail(ESRCH, "the keeper of %s is gone (try agentuser gc)", account->name);
    if (keeper < 0)
        return fail(keeper, "cannot reach the keeper of %s: %m", account->name);
    return keeper;
}

bool keeper_is_alive(const struct account *account)
{
    AUTO_CLOSE int keeper = keeper_connect(account);
    return keeper != -ESRCH;
}

static int send_request(int keeper, const char *request, const char *argument,
                        const struct plan *plan, const int *channels)
{
    AUTO_BUF struct buf text = {0};
    AUTO_CLOSE int sealed = -1;
    if (plan) {
        plan_write(plan, &text);
        sealed = sealed_file_make(&text);
        if (sealed < 0)
            return fail(sealed, "cannot pass the plan to the helper: %m");
        buf_cut(&text, 0);
    }
    record_add(&text, request, argument ? "s" : "", argument);
    const int fds[] = {sealed, channels ? channels[0] : -1, channels ? channels[1] : -1};
    int result = channel_send(keeper, &text, fds, fds[1] >= 0 ? 3 : plan ? 1 : 0);
    /* A helper that has already left may have said why, and keeper_next will find that. */
    if (result < 0 && result != -EPIPE && result != -ECONNRESET)
        return fail(result, "cannot talk to the helper: %m");
    return 0;
}

int keeper_send(int keeper, const char *request, const char *argument, const struct plan *plan)
{
    return send_request(keeper, request, argument, plan, NULL);
}

int keeper_send_start(int keeper, const struct plan *plan, const int channels[2])
{
    return send_request(keeper, "start", listener_is_available() ? NULL : "unwatched", plan,
                        channels);
}

int keeper_await_ready(int keeper)
{
    AUTO_MESSAGE struct message message = {0};
    TRY(keeper_next(keeper, &message));
    if (!record_is(&message.record, "ready") || message.fd_count != 1)
        return fail(EBADMSG, "the helper's answer is unknown here (try agentuser doctor)");
    return TAKE_FD(message.fd[0]);
}

static int answer_prompt(int keeper, const struct record *prompt)
{
    int echo;
    const char *question;
    if (record_get(prompt, 0, "is", &echo, &question) < 0)
        return fail(EBADMSG, "the helper sent a malformed question");
    char answer[ANSWER_SIZE];
    AUTO_BUF struct buf text = {0};
    /* Room for the worst case up front, so that growing leaves no copy of a password behind. */
    buf_reserve(&text, (size_t)4 * ANSWER_SIZE);
    int result = prompt_ask(question, echo, answer);
    if (result >= 0) {
        record_add(&text, "answer", "s", answer);
        result = channel_send(keeper, &text, NULL, 0);
        explicit_bzero(text.data, text.size);
        if (result < 0)
            result = fail(result, "cannot talk to the helper: %m");
    }
    explicit_bzero(answer, sizeof answer);
    return result;
}

static const char *first_field(const struct message *message)
{
    return message->record.count ? message->record.field[0] : "";
}

/* 1 with a message for the caller; 0 for one that is dealt with here. */
static int receive(int keeper, struct message *message)
{
    int result = channel_receive(keeper, message);
    if (result == 0)
        return fail(ECONNRESET, "the helper ended without an answer (try agentuser gc)");
    if (result < 0)
        return fail(result, "cannot read the helper's answer: %m");
    if (record_is(&message->record, "error"))
        return fail(EIO, "%s", first_field(message));
    if (record_is(&message->record, "prompt"))
        return answer_prompt(keeper, &message->record);
    if (!record_is(&message->record, "notice"))
        return 1;
    say("%s", first_field(message));
    return 0;
}

int keeper_next(int keeper, struct message *message)
{
    int result;
    do
        result = receive(keeper, message);
    while (result == 0);
    TRY(result);
    return !record_is(&message->record, "done");
}

static int await_done(int keeper)
{
    AUTO_MESSAGE struct message message = {0};
    int result;
    do
        result = keeper_next(keeper, &message);
    while (result > 0);
    return result;
}

int keeper_ask(int keeper, const char *request, const struct plan *plan)
{
    TRY(keeper_send(keeper, request, NULL, plan));
    return await_done(keeper);
}

/* On a connection of its own, so as not to take the news of an end off the creator's. */
int keeper_list_waiting(const struct account *account)
{
    AUTO_CLOSE int keeper = keeper_connect(account);
    return keeper < 0 ? keeper : keeper_ask(keeper, "guarded", NULL);
}

int keeper_enter(const struct account *account)
{
    AUTO_CLOSE int keeper = keeper_connect(account);
    TRY(keeper);
    TRY(keeper_send(keeper, "enter", "0", NULL));
    TRY(await_done(keeper));
    return TAKE_FD(keeper);
}

int keeper_leave(int keeper)
{
    int result = keeper_ask(keeper, "leave", NULL);
    return result == -ECONNRESET ? 0 : result;
}

bool keeper_show_notice(int keeper)
{
    static const char notice[] = "notice ";
    char start[sizeof notice] = "";
    AUTO_MESSAGE struct message message = {0};
    return recv(keeper, start, sizeof start - 1, MSG_PEEK) > 0 && strcmp(start, notice) == 0 &&
           receive(keeper, &message) == 0;
}

int keeper_end(int keeper)
{
    TRY(keeper_send(keeper, "end", NULL, NULL));
    AUTO_MESSAGE struct message message = {0};
    int result;
    while ((result = keeper_next(keeper, &message)) > 0) {
        if (record_is(&message.record, "ended")) {
            const char *why = first_field(&message);
            fail_with(ECANCELED, "the context %s%s", strcmp(why, "destroyed") == 0 ? "was " : "",
                      why);
            return 1;
        }
    }
    return result;
}

int keeper_destroy(const char *uuid)
{
    AUTO_CLOSE int keeper = keeper_spawn();
    TRY(keeper);
    TRY(keeper_send(keeper, "destroy", uuid, NULL));
    return await_done(keeper);
}
