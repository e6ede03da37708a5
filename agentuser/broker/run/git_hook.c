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

/* Returns whether it was there. */
static bool take_word(struct strings *words, const char *word)
{
    CLEANUP(strings_free) struct strings all = TAKE(*words, (struct strings){0});
    for (size_t i = 0; i < all.count; i++)
        if (strcmp(all.item[i], word) != 0)
            strings_add(words, all.item[i]);
    return words->count < all.count;
}

int git_hook_install(struct user_command *command, bool checks_submodules, const char *git_dir,
                     struct buf *config)
{
    AUTO_FREE char *path = path_join(git_dir, "hooks");
    AUTO_CLOSE int hooks =
        or_errno(mkdir(path, 0700) < 0 ? -1 : open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
    const int written = hooks < 0 ? hooks : write_script(hooks);
    AUTO_CLOSE int question = written < 0 ? written : make_fifo(hooks, "question");
    AUTO_CLOSE int verdict = question < 0 ? question : make_fifo(hooks, "verdict");
    if (verdict < 0)
        return fail(verdict, "cannot fill %s: %m", path);
    if (checks_submodules && faccessat(hooks, "pre-push", X_OK, 0) < 0)
        return fail(EPERM,
                    "cannot check the submodules, as the user's git would: %s is mounted noexec "
                    "(the user can push, or set push.recurseSubmodules to no)",
                    git_dir);
    const bool skips_hook = checks_submodules && take_word(&command->words, "--no-verify");
    buf_text(config, "[core]\n");
    gitconfig_write(config, "hooksPath", path);
    AUTO_BUF struct buf text = {0};
    record_add(&text, "hook", "ii", !skips_hook, checks_submodules);
    if (channel_send(command->connection, &text, (int[]){question, verdict}, 2) < 0)
        return fail(EPIPE, "the agent went away");
    return 0;
}
