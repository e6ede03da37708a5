/* Stops the agent's processes, and lets them go on. Root names them, and the signals are sent as
 * the account, which can hit nothing else. */
#pragma once

#include "warden/access/state.h"

struct frozen {
    struct {
        pid_t pid;
        int pidfd;
    } * process;
    size_t count;
};
/* Stops those that are running, and waits until they have stopped. Fails with a message. */
int freeze_all(const struct warden *warden, struct frozen *ret);
/* Continues just those. */
void freeze_end(struct frozen *frozen);
/* Whether the agent has no process left. */
bool only_usher_is_left(const struct warden *warden);
