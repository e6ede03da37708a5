/* The Landlock scope, which keeps a context from the abstract sockets and processes outside it. */
#pragma once

#include <stdbool.h>

bool scope_is_supported(void);
/* Puts it on this process, which has no_new_privs. -errno. */
int scope_install(void);
