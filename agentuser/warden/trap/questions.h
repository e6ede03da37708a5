/* Calls that wait for the user's answer, which the broker fetches (format/helper.h). Other threads
 * of the agent go on meanwhile. Hold the warden's lock. */
#pragma once

#include "warden/access/state.h"

#include <linux/seccomp.h>

/* A call, and the paths that the user has let it change so far. A rename concerns two. */
struct trap {
    struct seccomp_notif call;
    uint64_t approved[2];
    int program; /* what an exec waits for, or -1 */
    struct node program_node;
};

bool trap_is_approved(const struct trap *trap, const char *path);
/* Sends the question, and keeps a copy of the trap, with its program. False if there is no broker
 * or too many are waiting. `act` is not copied. */
bool question_ask(const struct warden *warden, struct trap *trap, const char *act,
                  const char *path);
/* Takes one message from the broker. Returns 1 with a trap that is to be judged again, -EACCES with
 * one that is to be refused, or 0 with none. When the broker is gone, call until it gives 0. */
int question_take(struct warden *warden, struct trap *ret);
