#include "client/session.h"

#include "base/channel.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "client/prompts.h"
#include "terminal/output.h"
#include "terminal/relay.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int session_connect(const struct account *account)
{
    AUTO_FREE char *path = xprintf("%s/%s/usher", LIVE_DIR, account->name);
    int usher = channel_connect(path);
    return usher < 0 ? fail(usher, "cannot enter %s: %m", account->name) : usher;
}

/* Sends `request` with a sealed file of `content`, and then the streams' descriptors, if any. */
static int send_sealed_file(int usher, const struct buf *request, const struct buf *content,
                            const struct streams *streams)
{
    AUTO_CLOSE int sealed = sealed_file_make(content);
    int fds[MESSAGE_FDS] = {sealed};
    size_t count = 1;
    for (size_t i = 0; streams && i < streams->passed_count; i++)
        fds[count++] = streams->passed[i];
    int result = sealed < 0 ? sealed : channel_send(usher, request, fds, count);
    /* A leader that has already left may have said why, and the next read will find that. */
    if (result < 0 && result != -EPIPE && result != -ECONNRESET)
        return fail(result, "cannot talk to the context: %m");
    return 0;
}

static int await(int usher, const char *key, struct message *message)
{
    if (channel_receive(usher, message) <= 0)
        return fail(ECONNRESET, "the context ended before the command could start");
    if (record_is(&message->record, "failed") && message->record.count)
        return fail(EIO, "%s", message->record.field[0]);
    if (!record_is(&message->record, key))
        return fail(EBADMSG, "the context sent a malformed message");
    return 0;
}

static int send_file(int usher, const char *key, const char *name, const char *content)
{
    AUTO_BUF struct buf request = {0};
    AUTO_BUF struct buf bytes = {0};
    record_add(&request, key, "s", name);
    buf_text(&bytes, content);
    return send_sealed_file(usher, &request, &bytes, NULL);
}

int session_carry(int usher, const char *name, int kind, const struct buf *content)
{
    AUTO_BUF struct buf request = {0};
    record_add(&request, "carry", "si", name, kind);
    return send_sealed_file(usher, &request, content, NULL);
}

int session_seed(int usher, const char *name, const char *content, bool is_link)
{
    return send_file(usher, is_link ? "link" : "seed", name, content);
}

int session_append(int usher, const char *name, const char *lines)
{
    return send_file(usher, "append", name, lines);
}

int session_hold(int usher, int release)
{
    AUTO_BUF struct buf request = {0};
    record_add(&request, "hold", "");
    const int result = channel_send(usher, &request, &release, 1);
    return result < 0 ? fail(result, "cannot talk to the context: %m") : 0;
}

int session_sync(int usher)
{
    AUTO_MESSAGE struct message message = {0};
    channel_say(usher, "sync", "");
    return await(usher, "done", &message);
}

static void write_here(struct buf *out)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    struct stat status;
    if (here && fstatat(AT_FDCWD, "", &status, AT_EMPTY_PATH) == 0)
        record_add(out, "here", "sll", here, (int64_t)status.st_dev, (int64_t)status.st_ino);
}

static void write_surroundings(const struct surroundings *surroundings, struct buf *out)
{
    if (surroundings->here_if_seen)
        write_here(out);
    if (surroundings->directory)
        record_add(out, "directory", "s", surroundings->directory);
    for (size_t i = 0; surroundings->variables && i < surroundings->variables->count; i++)
        record_add(out, "variable", "s", surroundings->variables->item[i]);
}

int session_set_defaults(int usher, const struct surroundings *surroundings)
{
    AUTO_BUF struct buf request = {0};
    AUTO_BUF struct buf setting = {0};
    record_add(&request, "defaults", "");
    write_surroundings(surroundings, &setting);
    TRY(send_sealed_file(usher, &request, &setting, NULL));
    AUTO_MESSAGE struct message message = {0};
    return await(usher, "done", &message);
}

static void write_setting(const struct session *session, struct buf *out)
{
    write_surroundings(&session->surroundings, out);
    for (char *const *argument = session->command; *argument; argument++)
        record_add(out, "argument", "s", *argument);
    mode_t mask = umask(0);
    umask(mask);
    record_add(out, "umask", "u", (unsigned)mask);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            record_add(out, "ignore", "i", number);
    }
}

static int request_terminal(struct relay *relay)
{
    AUTO_MESSAGE struct message message = {0};
    channel_say(relay->usher, "terminal", "");
    TRY(await(relay->usher, "terminal", &message));
    return terminal_attach(&relay->terminal, message.fd_count ? TAKE_FD(message.fd[0]) : -1);
}

static int start(struct relay *relay)
{
    bool has_terminal = terminal_open(&relay->terminal);
    TRY(streams_open(&relay->streams, relay->session->account->uid));
    if (has_terminal)
        TRY(request_terminal(relay));
    TRY(relay_catch_signals(relay));
    terminal_update(&relay->terminal);
    relay->foreground = relay->terminal.held;

    AUTO_BUF struct buf request = {0};
    AUTO_BUF struct buf setting = {0};
    record_add(&request, "start", "si", relay->streams.kinds, relay->foreground);
    write_setting(relay->session, &setting);
    TRY(send_sealed_file(relay->usher, &request, &setting, &relay->streams));
    streams_sent(&relay->streams);
    return 0;
}

static char *resolve_program(const char *path)
{
    struct stat status;
    bool runs = stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
    return runs ? realpath(path, NULL) : NULL;
}

/* The file that the user would run by that name, to be freed; or NULL. */
static char *find_program(const char *name)
{
    if (strchr(name, '/'))
        return resolve_program(name);
    const char *search = getenv("PATH");
    AUTO_FREE char *copy = xstrdup(search ? search : "");
    char *found = NULL;
    for (char *rest = copy; rest && !found;) {
        const char *directory = strsep(&rest, ":");
        AUTO_FREE char *path = path_join(*directory ? directory : ".", name);
        found = resolve_program(path);
    }
    return found;
}

static const char *remedy(const char *missing)
{
    if (strchr(missing, ' '))
        return " (leave out the quotes, or use sh -c)";
    if (strchr(missing, '='))
        return " (to set a variable, use --env)";
    return strchr(missing, '/') ? "" : " (install it, or put its directory on your PATH)";
}

static void explain_exec_error(const char *name, int error)
{
    AUTO_FREE char *program = error == ENOENT || error == EACCES ? find_program(name) : NULL;
    if (!program) {
        say_failure("cannot run %s: %s%s", name, strerror(error),
                    error == ENOENT ? remedy(name) : "");
        return;
    }
    AUTO_FREE char *parent = path_parent(program);
    AUTO_FREE char *shown = short_path(parent);
    say_failure(
        "cannot run %s: %s: it or its interpreter is out of the agent's reach (try --read %s)",
        name, strerror(error), shown);
}

int session_run(int usher, const struct session *session, struct ending *ret)
{
    *ret = (struct ending){.status = EXIT_OWN_FAILURE};
    AUTO_FREE struct relay *relay = xcalloc(1, sizeof *relay);
    relay->usher = usher;
    relay->session = session;
    relay->signals = -1;
    relay->terminal.entered = prompts_mark_line;
    relay->terminal.account = session->account;
    relay->terminal.pasting.handler = session->paste_handler;
    if (session->terminal)
        *session->terminal = &relay->terminal;
    int result = start(relay);
    if (result >= 0)
        result = relay_run(relay, ret);
    if (session->terminal)
        *session->terminal = NULL;
    terminal_close(&relay->terminal);
    streams_close(&relay->streams);
    relay_release_signals(relay);
    if (relay->exec_error)
        explain_exec_error(session->command[0], relay->exec_error);
    if (relay->streams.lost_output && ret->status == EXIT_SUCCESS)
        ret->status = EXIT_OWN_FAILURE;
    return result;
}

void session_explain_cut(const struct account *account)
{
    say_failure(time_now() / NANOSECONDS >= account->expires
                    ? "the context expired"
                    : "the command was cut off: its context ended, or its session was killed");
}

int session_exit(const struct ending *ending)
{
    if (ending->interrupt != INTERRUPT_NONE)
        kill(ending->interrupt == INTERRUPT_GROUP ? 0 : getpid(), SIGINT);
    return ending->status;
}
