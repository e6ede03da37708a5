#include "broker/run/git_hook.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "broker/broker.h"
#include "survey/gitconfig.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A URL may hold a token, so $2 is left out, and so is a login in $1. */
static const char script[] =
    "#!/bin/sh\n"
    "{ printf '%s\\n' \"${1#*://*@}\"; cat; echo; } >\"$GIT_DIR/hooks/question\" &&\n"
    "[ \"$(head -c 1 \"$GIT_DIR/hooks/verdict\")\" = y ]\n";

static int write_script(int hooks)
{
    AUTO_CLOSE int fd =
        or_errno(openat(hooks, "pre-push", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700));
    return fd < 0 ? fd : write_all(fd, script, strlen(script));
}

static int make_fifo(int hooks, const char *name)
{
    return or_errno(mkfifoat(hooks, name, 0600) < 0 ? -1 : openat(hooks, name, O_RDWR | O_CLOEXEC));
}

int git_hook_install(int connection, const char *git_dir, struct buf *config)
{
    AUTO_FREE char *path = path_join(git_dir, "hooks");
    AUTO_CLOSE int hooks =
        or_errno(mkdir(path, 0700) < 0 ? -1 : open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
    const int written = hooks < 0 ? hooks : write_script(hooks);
    AUTO_CLOSE int question = written < 0 ? written : make_fifo(hooks, "question");
    AUTO_CLOSE int verdict = question < 0 ? question : make_fifo(hooks, "verdict");
    if (verdict < 0)
        return fail(verdict, "cannot fill %s: %m", path);
    buf_text(config, "[core]\n");
    gitconfig_write(config, "hooksPath", path);
    AUTO_BUF struct buf text = {0};
    record_add(&text, "hook", "");
    if (channel_send(connection, &text, (int[]){question, verdict}, 2) < 0)
        return fail(EPIPE, "the agent went away");
    return 0;
}
