/* The seccomp filter and the Landlock scope that every process of a context carries. */
#pragma once

#include "root/live.h"

/* Whether the kernel can keep a context from the abstract sockets outside it. */
bool scope_is_supported(void);
/* Whether this process can have a warden: some sandboxes hold the one listener already. */
bool listener_is_available(void);
/* In a user namespace of its own the agent could copy a mount without its gate; mount a file system
 * that it can write and run; through the view of root's files, give a program capabilities; or, by
 * an overlay's copy-up, leave on disk a setuid program of the account's, which would outlive it.
 * And a name in a write zone can be removed from a namespace in which nothing is mounted on it. */
bool allows_user_namespaces(const struct live *live);
/* Puts both on this process, which has no_new_privs. Gives the warden's listener, if the context
 * has one. Fails with a message. */
int filter_install(const struct live *live, int *ret_listener);
