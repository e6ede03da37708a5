/* The seccomp filter and the Landlock scope that every process of a context carries. */
#pragma once

#include "root/live.h"

/* Whether the kernel can keep a context from the abstract sockets outside it. */
bool scope_is_supported(void);
/* Whether this process can have a warden: some sandboxes hold the one listener already. */
bool listener_is_available(void);

/* Puts both on this process, which has no_new_privs. Gives the warden's listener, if the context
 * has one. Fails with a message. */
int filter_install(const struct live *live, int *ret_listener);
