/* Starts the context's first process: makes its namespaces and mounts, and runs agentuser-usher as
 * the account. */
#pragma once

#include "format/helper.h"
#include "root/keeper.h"

/* The first three become USHER_LISTENER, USHER_LIFELINE and USHER_TRAPS. On the report, which
 * closes at the exec, it tells of a failure. */
enum { USHER_SOCKET, USHER_KEEPER, USHER_WARDEN, USHER_PROGRAM, USHER_REPORT, USHER_DESCRIPTORS };

struct usher_start {
    const struct keeper *keeper;
    int fds[USHER_DESCRIPTORS];
};

/* Takes a struct usher_start. Gives the new pid, or fails with a message. */
int usher_spawn(void *data);
