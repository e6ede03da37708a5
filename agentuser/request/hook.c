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
static const char script[] =
    "top=$(git -C \"$1\" rev-parse --show-toplevel) && cd \"$top\" &&\n"
    "hook=$(git rev-parse --git-path hooks/pre-push) || exit\n"
    "[ -x \"$hook\" ] || exit 0\n"
    "exec \"$hook\" \"$2\" \"$(git remote get-url --push -- \"$2\" 2>/dev/null || echo \"$2\")\"\n";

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

static bool hook_agrees(const struct hook *hook)
{
    AUTO_BUF struct buf question = {0};
    if (read_question(hook->question, &question) < 0)
        return false;
    const size_t length = strcspn(question.data, "\n");
    AUTO_FREE char *remote = xmemdup(question.data, length);
    AUTO_BUF struct buf refs = {0};
    buf_printf(&refs, "%.*s", (int)(question.size - length - 2), question.data + length + 1);
    AUTO_CLOSE int input = sealed_file_make(&refs);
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

void hook_answer(const struct hook *hook)
{
    const bool agrees = hook_agrees(hook);
    if (!agrees)
        say("the pre-push hook stopped the push (it ran as the agent, without the user's keys)");
    (void)write_all(hook->verdict, agrees ? "y" : "n", 1);
}
