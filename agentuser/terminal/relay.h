/* Stands in for a running command: relays its terminal, its files and its signals, and stops when
 * it stops. */
#pragma once

#include "format/account.h"
#include "terminal/streams.h"
#include "terminal/terminal.h"

#include <signal.h>

/* Each part may be NULL. */
struct surroundings {
    const char *directory;
    const struct strings *variables;
    bool here_if_seen; /* start in our own directory, if the context has that very one */
};

/* A descriptor to serve while the command runs. `ready` has the terminal in its usual modes, and
 * returns false if it should not be called again. It may put another watch in its place. */
struct session_watch {
    int fd;
    bool (*ready)(void *data);
    void *data;
};
enum { SESSION_WATCHES = 4 };

struct session {
    const struct account *account;
    char *const *command;
    struct surroundings surroundings; /* on top of the context's defaults */
    struct session_watch watches[SESSION_WATCHES];
    size_t watch_count;
    const struct paste_handler *paste_handler; /* or NULL */
    struct terminal **terminal; /* if not NULL, is set for the watches while the command runs */
};

struct ending {
    int status;    /* for us to exit with */
    bool cut_off;  /* the session's leader vanished, as when the context ends */
    int interrupt; /* for session_exit */
};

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
