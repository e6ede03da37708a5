/* The PAM service "agentuser". As with sudo, the invoking user is authenticated (only if the
 * administrator asks) and checked, and the session is the account's. */
#pragma once

#include "root/keeper.h"

/* These three fail with a message. The first only loads the modules, and may be left out. */
int login_load(const struct user *user, int connection);
int login_check(struct keeper *keeper);
int login_open_session(const struct keeper *keeper);
/* The variables that the session's modules have set, for an exec. */
char **login_environment(void);
void login_close(void);
