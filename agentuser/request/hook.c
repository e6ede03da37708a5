#include "request/hook.h"

#include "base/error.h"
#include "base/file.h"
#include "client/broker_request.h"
#include "terminal/output.h"

#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* As git would: at the top of the work tree, with the remote's name and URL. */
static const char pre_push[] =
    "top=$(git -C \"$1\" rev-parse --show-toplevel) && cd \"$top\" &&\n"
    "hook=$(git rev-parse --git-path hooks/pre-push) || exit\n"
    "[ -x \"$hook\" ] || exit 0\n"
    "exec \"$hook\" \"$2\" \"$(git remote get-url --push -- \"$2\" 2>/dev/null || echo \"$2\")\"\n";

/* Git has no command for this check but a push, so that is a dry one into the repository itself.
 * Git takes the same tracking refs for the remote "origin/" as for "origin", and skips the commits
 * in them. Deletions, whose source is all zeros, are left out. */
static const char submodules[] =
    "cd \"$1\" && name=$2/ real=$(git --exec-path)/git || exit\n"
    "git remote get-url -- \"$2\" >/dev/null 2>&1 || name=none/\n"
    "sed -nE '/ 0+ [^ ]+ [^ ]+$/d; s/.* ([^ ]+) ([^ ]+) [^ ]+$/+\\1:\\2/p' | tr '\\n' '\\0' |\n"
    "xargs -0r \"$real\" -c \"remote.$name.url=.\" -c protocol.file.allow=always \\\n"
    "-c push.pushOption= push -qn --no-verify --no-signed --no-follow-tags \\\n"
    "--recurse-submodules=check -- \"$name\"\n";

void hook_close(struct hook *hook)
{
    AUTO_CLOSE int question = TAKE(hook->question, -1);
    AUTO_CLOSE int verdict = TAKE(hook->verdict, -1);
}

static int read_question(int fd, struct buf *out)
{
    while (out->size < 2 || memcmp(out->data + out->size - 2, "\n\n", 2) != 0) {
        char bytes[PIPE_BUF];
        const ssize_t got = TEMP_FAILURE_RETRY(read(fd, bytes, sizeof bytes));
        if (got <= 0)
            return -EPIPE;
        buf_printf(out, "%.*s", (int)got, bytes);
    }
    return 0;
}

static bool passes(const char *script, const struct hook *hook, const char *remote,
                   const struct buf *refs)
{
    AUTO_CLOSE int input = sealed_file_make(refs);
    signal(SIGCHLD, SIG_DFL); /* so that we can wait */
    const pid_t pid = input < 0 || lseek(input, 0, SEEK_SET) < 0 ? -1 : fork();
    if (pid == 0) {
        if (dup2(input, STDIN_FILENO) >= 0)
            execl("/bin/sh", "sh", "-c", script, "pre-push", hook->directory, remote, NULL);
        _exit(EXIT_FAILURE);
    }
    int status = 0;
    return pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0;
}

static int judge(const struct hook *hook)
{
    AUTO_BUF struct buf question = {0};
    if (read_question(hook->question, &question) < 0)
        return fail(EPIPE, "git did not say what it would push, so the push is stopped");
    const size_t length = strcspn(question.data, "\n");
    AUTO_FREE char *remote = xmemdup(question.data, length);
    AUTO_BUF struct buf refs = {0};
    buf_printf(&refs, "%.*s", (int)(question.size - length - 2), question.data + length + 1);
    if (hook->runs_pre_push && !passes(pre_push, hook, remote, &refs))
        return fail(
            EPERM,
            "the pre-push hook stopped the push (it ran as the agent, without the user's keys)");
    if (hook->checks_submodules && !passes(submodules, hook, remote, &refs))
        return fail(EPERM,
                    "the push is stopped: the user's git settings want each submodule pushed first "
                    "(git has none of the user's keys in a submodule, so the user must push it)");
    return 0;
}

void hook_answer(const struct hook *hook)
{
    const bool agrees = judge(hook) == 0;
    if (!agrees)
        report_failure();
    (void)write_all(hook->verdict, agrees ? "y" : "n", 1);
}
