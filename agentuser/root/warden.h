/* Starts the warden, hears its requests, and sees it off. Root never waits for it without a limit.
 */
#pragma once

#include "root/keeper.h"

#include <poll.h>

/* Runs agentuser-warden. Before that the new process runs `first` in our memory, unless that is
 * NULL, and this returns its result. Fails with a message. */
int warden_spawn(struct keeper *keeper, int (*first)(void *data), void *data);
/* Sends it `start`. `plan` is a sealed file, or -1. Fails with a message. */
int warden_brief(const struct keeper *keeper, const char *store, int plan);
/* Waits a moment for a request or for one of these, of which it takes the first for itself. Returns
 * false if the warden has died or has broken the protocol. */
bool warden_attend(struct keeper *keeper, struct pollfd *watch, size_t count);
/* Once the agent is dead: lets the warden complete the journal, and kills it if that takes too
 * long. Fails with a message if it does not die. */
int warden_dismiss(struct keeper *keeper);
