#include "request/command.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "client/broker_request.h"
#include "policy/commands.h"
#include "policy/gitcall.h"
#include "request/hook.h"
#include "survey/command_form.h"
#include "terminal/output.h"
#include "usher/protocol.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NO_SETTINGS "git takes no -c as the user (leave it out)"

enum { RUN_LOCALLY = 256, OUTPUTS = 2 };

int exec_real(char *const *argv)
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
static void relay(int broker, const int pipes[OUTPUTS], const struct hook *hook)
{
    struct pollfd watch[] = {{pipes[0], POLLIN, 0},
                             {pipes[1], POLLIN, 0},
                             {broker, POLLIN, 0},
                             {hook->question, POLLIN, 0}};
    for (int wait = -1; TEMP_FAILURE_RETRY(poll(watch, COUNT(watch), wait)) > 0;) {
        for (int i = 0; i < OUTPUTS; i++)
            if (watch[i].revents)
                pass_on(&watch[i], STDOUT_FILENO + i);
        if (watch[OUTPUTS].revents) {
            watch[OUTPUTS].fd = watch[OUTPUTS + 1].fd = -1;
            wait = 0;
        } else if (watch[OUTPUTS + 1].revents) {
            hook_answer(hook);
        }
    }
}

static int feed_git(int input, char *const *words)
{
    pid_t pid = fork();
    if (pid == 0) {
        bool ready =
            (input < 0 || dup2(input, STDIN_FILENO) >= 0) && freopen("/dev/null", "w", stdout);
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

static int store_upstream(const struct record *record)
{
    const char *git_dir, *key, *value;
    if (record_get(record, 0, "sss", &git_dir, &key, &value) < 0)
        return fail(EBADMSG, "the broker sent a malformed message");
    const char *const words[] = {"git",           "--git-dir", git_dir, "config",
                                 "--replace-all", key,         value};
    CLEANUP(strings_free) struct strings copy = {0};
    for (size_t i = 0; i < COUNT(words); i++)
        strings_add(&copy, words[i]);
    return feed_git(-1, copy.item);
}

static void say_why_local(const struct form *form, const struct record *record)
{
    if (record->count)
        say("this %s runs without the user's rights: %s", form->words.item[0], record->field[0]);
    for (size_t i = 1; i < record->count; i++)
        say("  %s", record->field[i]);
}

static int converse(const struct form *form, const char *reason, bool typed)
{
    AUTO_BUF struct buf text = {0};
    record_add(&text, "command", "ssi", form->directory, reason, typed);
    AUTO_CLOSE int broker = client_send_words(&text, form->words.item);
    TRY(broker);
    AUTO_MESSAGE struct message message = {0};
    CLEANUP(hook_close) struct hook hook = {form->directory, -1, -1, true, false};
    int result, status = EXIT_OWN_FAILURE;
    while ((result = client_next(broker, &message)) > 0) {
        if (record_is(&message.record, "local")) {
            say_why_local(form, &message.record);
            status = RUN_LOCALLY;
        } else if (record_is(&message.record, "exited")) {
            signal(SIGCHLD, SIG_DFL); /* so that we can wait for git */
            record_get(&message.record, 0, "i", &status);
        } else if (record_is(&message.record, "upstream")) {
            TRY(store_upstream(&message.record));
        } else if (record_is(&message.record, "hook") && message.fd_count == 2) {
            record_get(&message.record, 0, "ii", &hook.runs_pre_push, &hook.checks_submodules);
            hook.question = TAKE(message.fd[0], -1);
            hook.verdict = TAKE(message.fd[1], -1);
        } else if (message.fd_count == OUTPUTS) {
            relay(broker, message.fd, &hook);
        } else if (message.fd_count == 1) {
            TRY(store(&message.record, message.fd[0]));
        }
    }
    return result < 0 ? result : status;
}

int command_ask(char *const *words, const char *reason)
{
    CLEANUP(form_free) struct form form = {0};
    form_read(words, &form);
    if (form.has_settings)
        return fail(EINVAL, NO_SETTINGS);
    return converse(&form, reason, false);
}

enum likeness { UNLIKE, NEAR, ALIKE };

/* This only saves a round trip: the broker decides. */
static enum likeness compare(char *const *argv)
{
    const char *patterns = getenv(COMMANDS_VARIABLE);
    AUTO_FREE char *copy = patterns ? xstrdup(patterns) : NULL;
    enum likeness best = patterns ? UNLIKE : ALIKE;
    for (char *rest = copy, *pattern; best != ALIKE && (pattern = strsep(&rest, "\n"));)
        best = commands_match(pattern, argv)      ? ALIKE
               : commands_nearness(pattern, argv) ? NEAR
                                                  : best;
    return best;
}

/* git pull runs `git fetch`, and looks for git in its exec path first. We put our link there for
 * that one step, so that all else about the pull is git's own doing. */
static void steer_pull(const struct form *form)
{
    const char *steered = getenv("GIT_EXEC_PATH"), *subcommand = form->words.item[1];
    AUTO_FREE char *links = path_join(getenv("HOME") ?: "/", COMMANDS_LINKS);
    if (steered && strcmp(steered, links) == 0)
        unsetenv("GIT_EXEC_PATH");
    else if (!steered && strcmp(form->words.item[0], "git") == 0 && subcommand &&
             strcmp(subcommand, "pull") == 0 && access(links, F_OK) == 0 &&
             compare((char *[]){"git", "fetch", NULL}) != UNLIKE)
        setenv("GIT_EXEC_PATH", links, true);
}

static int try_as_user(char *const *argv)
{
    CLEANUP(form_free) struct form form = {0};
    form_read(argv, &form);
    steer_pull(&form);
    if (compare(form.words.item) != ALIKE) {
        CLEANUP(form_free) struct form trial = {0};
        form_read(argv, &trial);
        if (form_inline_body(&trial, false) == 0 && compare(trial.words.item) == ALIKE)
            TRY(form_inline_body(&form, true));
    }
    enum likeness likeness = compare(form.words.item);
    if (likeness != UNLIKE && form.has_settings)
        say("this git runs without the user's rights: " NO_SETTINGS);
    if (likeness == UNLIKE && gitcall_connects(form.words.item))
        likeness = NEAR;
    if (likeness == UNLIKE || form.has_settings)
        return RUN_LOCALLY;
    const int status = converse(&form, NULL, true);
    return status < 0 && likeness == NEAR ? RUN_LOCALLY : status;
}

int command_stand_in(char **argv)
{
    argv[0] += path_name(argv[0]) - argv[0];
    const int status = try_as_user(argv);
    if (status < 0)
        report_failure();
    return status == RUN_LOCALLY ? exec_real(argv) : status < 0 ? EXIT_FAILURE : status;
}
