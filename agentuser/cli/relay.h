/* Stands in for a running command: relays its terminal, its files and its signals, and stops when
 * it stops. */
#pragma once

#include "cli/session.h"
#include "cli/streams.h"
#include "cli/terminal.h"

#include <signal.h>

enum interrupt { INTERRUPT_NONE, INTERRUPT_SELF, INTERRUPT_GROUP };

struct relay {
    int usher;
    const struct session *session;
    struct terminal terminal;
    struct streams streams;

    int signals;
    sigset_t mask_before;
    bool foreground; /* as the leader was last told */
    bool got_interrupt, got_stop;
    int exec_error;
};

/* From now on, signals wait for relay_run. Fails with a message. */
int relay_catch_signals(struct relay *relay);
/* Returns when the command has ended. Fails with a message. */
int relay_run(struct relay *relay, struct ending *ret);
/* Drops the signals that came too late for the command. */
void relay_release_signals(struct relay *relay);
