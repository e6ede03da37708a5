/* The seccomp filter and the Landlock scope that every process of a context carries. */
#pragma once

#include "root/live.h"

/* Whether the kernel can keep a context from the abstract sockets outside it. */
bool scope_is_supported(void);
/* Puts both on this process, which has no_new_privs. Fails with a message. */
int filter_install(const struct live *live);
