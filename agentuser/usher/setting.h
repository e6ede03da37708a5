/* What a command starts with: see usher/protocol.h. All fail with a message. */
#pragma once

#include "base/mem.h"

#include <signal.h>

struct setting {
    char *directory;
    bool directory_is_default; /* so it may have gone, and then the home will do */
    struct strings variables, arguments;
    unsigned umask;
    sigset_t ignored;
};

/* Adds a sealed file's records on top of what `setting` holds. */
int setting_read(int sealed, struct setting *setting);
/* Replaces `setting` with a sealed file's directory and variables. */
int setting_read_defaults(int sealed, struct setting *setting);
/* Gives this process the variables. */
int setting_export(const struct setting *setting);
/* Gives this process the directory, variables and umask. 1 if the home had to stand in for the
 * default directory; failure() then says why. */
int setting_apply(const struct setting *setting);
