/* What a launch needs for its `forward` services, which broker/net/forwards.h carries. */
#pragma once

#include "survey/launch.h"
#include "survey/user_dirs.h"

/* Checks what follows `forward` in a line that gives it, and gives its one spelling, to be freed: a
 * port, or a socket's real path. Fails with a message. */
int forwards_resolve(const struct user_dirs *user, const struct plan *plan, const char *typed,
                     char **ret);
/* Adds their zones, variables and warnings. The plan's services and network must be settled. Fails
 * with a message. */
int forwards_launch(struct launch *launch);
