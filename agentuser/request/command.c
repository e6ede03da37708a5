#include "request/command.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "client/broker_request.h"
#include "policy/commands.h"
#include "terminal/output.h"
#include "usher/protocol.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RUN_LOCALLY = 256, OUTPUTS = 2 };

/* Runs the next program of that name on the PATH that is not this one. Returns only on failure. */
static int exec_real(char *const *argv)
{
    AUTO_FREE char *entries = xstrdup(getenv("PATH") ?: "/usr/bin:/bin");
    int error = ENOENT;
    for (char *rest = entries, *entry; (entry = strsep(&rest, ":"));) {
        AUTO_FREE char *path = path_join(*entry ? entry : ".", argv[0]);
        AUTO_FREE char *real = realpath(path, NULL);
        if (!real || strcmp(path_name(real), "agentuser-request") == 0)
            continue;
        /* Some programs find their files by argv[0], which a search would lead back to us. */
        CLEANUP(strings_free) struct strings words = {0};
        strings_add(&words, path);
        for (size_t i = 1; argv[i]; i++)
            strings_add(&words, argv[i]);
        execvp(path, words.item);
        error = errno;
    }
    fail_with(error, "cannot run %s: %m", argv[0]);
    report_failure();
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static void pass_on(struct pollfd *pipe, int to)
{
    static char bytes[1 << 16];
    ssize_t got = TEMP_FAILURE_RETRY(read(pipe->fd, bytes, sizeof bytes));
    if (got <= 0 || write_all(to, bytes, (size_t)got) < 0)
        pipe->fd = -1;
}

/* Until the broker speaks and the pipes are empty: a daemon may hold them open for ever. */
static void relay(int broker, const int pipes[OUTPUTS])
{
    struct pollfd watch[] = {{pipes[0], POLLIN, 0}, {pipes[1], POLLIN, 0}, {broker, POLLIN, 0}};
    for (int wait = -1; TEMP_FAILURE_RETRY(poll(watch, COUNT(watch), wait)) > 0;) {
        for (int i = 0; i < OUTPUTS; i++)
            if (watch[i].revents)
                pass_on(&watch[i], STDOUT_FILENO + i);
        if (watch[OUTPUTS].revents) {
            watch[OUTPUTS].fd = -1;
            wait = 0;
        }
    }
}

static int feed_git(int input, char *const *words)
{
    pid_t pid = fork();
    if (pid == 0) {
        bool ready = dup2(input, STDIN_FILENO) >= 0 && freopen("/dev/null", "w", stdout);
        _exit(ready ? exec_real(words) : EXIT_CANNOT_RUN);
    }
    int status = 0;
    if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 || status)
        return fail(EIO, "git ran as the user, but git %s could not store the result", words[3]);
    return 0;
}

static int write_fetch_head(const char *git_dir, int input)
{
    AUTO_FREE char *path = path_join(git_dir, "FETCH_HEAD");
    AUTO_CLOSE int fd = or_errno(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    int result = fd < 0 ? fd : copy_content(input, fd);
    return result < 0 ? fail(result, "cannot write %s: %m", path) : 0;
}

static int store(const struct record *record, int input)
{
    const char *given;
    if (record_get(record, 0, "s", &given) < 0 || lseek(input, 0, SEEK_SET) < 0)
        return fail(EBADMSG, "the broker sent a malformed message");
    AUTO_FREE char *dir = xstrdup(given);
    if (record_is(record, "pack"))
        return feed_git(input, (char *[]){"git", "--git-dir", dir, "index-pack", "--stdin", NULL});
    if (record_is(record, "refs"))
        return feed_git(input, (char *[]){"git", "--git-dir", dir, "update-ref", "--no-deref",
                                          "--stdin", NULL});
    return write_fetch_head(dir, input);
}

static int send_command(char *const *words, const char *reason, bool typed)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *here = getcwd(NULL, 0);
    record_add(&text, "command", "ssi", here, reason, typed);
    return client_send_words(&text, words);
}

static int converse(char *const *words, const char *reason, bool typed)
{
    AUTO_CLOSE int broker = send_command(words, reason, typed);
    TRY(broker);
    AUTO_MESSAGE struct message message = {0};
    int result, status = EXIT_OWN_FAILURE;
    while ((result = client_next(broker, &message)) > 0) {
        if (record_is(&message.record, "local")) {
            status = RUN_LOCALLY;
        } else if (record_is(&message.record, "exited")) {
            signal(SIGCHLD, SIG_DFL); /* so that we can wait for git */
            record_get(&message.record, 0, "i", &status);
        } else if (message.fd_count == OUTPUTS) {
            relay(broker, message.fd);
        } else if (message.fd_count == 1) {
            TRY(store(&message.record, message.fd[0]));
        }
    }
    return result < 0 ? result : status;
}

int command_ask(char *const *words, const char *reason)
{
    return converse(words, reason, false);
}

/* This only saves a round trip: the broker decides. */
static bool may_match(char *const *argv)
{
    const char *patterns = getenv(COMMANDS_VARIABLE);
    AUTO_FREE char *copy = patterns ? xstrdup(patterns) : NULL;
    for (char *rest = copy, *pattern; (pattern = strsep(&rest, "\n"));)
        if (commands_match(pattern, argv))
            return true;
    return !patterns;
}

int command_stand_in(char **argv)
{
    argv[0] += path_name(argv[0]) - argv[0];
    int status = may_match(argv) ? converse(argv, NULL, true) : RUN_LOCALLY;
    if (status < 0)
        report_failure();
    return status == RUN_LOCALLY ? exec_real(argv) : status < 0 ? EXIT_FAILURE : status;
}
