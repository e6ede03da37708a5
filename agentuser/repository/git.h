/* Runs git on a directory of our own making. Git never sees the real git directory, so nothing that
 * an agent wrote into a config or a hook can run. All fail with a message. */
#pragma once

#include "base/buf.h"
#include "store/store.h"

struct git {
    char *program;
    char *directory; /* the stand-in for the common git directory */
    int patience;    /* in seconds, for each call */
    bool broken;     /* it took too long, so it is not tried again */
};

struct git_call {
    const char *checkout;       /* a linked work tree's directory in it; or NULL or "" */
    const struct buf *input;    /* or NULL */
    const struct strings *more; /* more variables, or NULL */
    struct buf *output;         /* or NULL; it is emptied first, and always ends with a NUL */
};

/* Finds a git that the context cannot have written, and makes an empty directory. */
int git_start(const struct context *context, struct git *ret);
void git_stop(struct git *git);

/* Fails unless git succeeds. The words end with NULL. */
int git_run(struct git *git, struct git_call call, const char *const *words);
#define GIT(git, call, ...) git_run((git), (call), (const char *const[]){__VA_ARGS__, NULL})

/* Takes the next field off text that is parted by `end`, which may be NUL. NULL when none is left.
 */
char *git_field(struct buf *text, size_t *offset, char end);
