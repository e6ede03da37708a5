/* The user's end of usher/protocol.h: runs a command inside a live context, as if it were our own
 * child. `usher` is a connection, to be closed by the caller. All fail with a message. */
#pragma once

#include "format/account.h"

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
    struct terminal **terminal; /* if not NULL, is set for the watches while the command runs */
};

struct ending {
    int status;    /* for us to exit with */
    bool cut_off;  /* the session's leader vanished, as when the context ends */
    int interrupt; /* for session_exit */
};

int session_connect(const struct account *account);
/* Puts a file in the agent's home. A failure there shows in the next call. */
int session_seed(int usher, const char *name, const char *content, bool is_link);
int session_set_defaults(int usher, const struct surroundings *surroundings);
/* Runs the command to its end. SIGPIPE is ignored afterwards. */
int session_run(int usher, const struct session *session, struct ending *ret);
/* Tells the user why a command was cut off. */
void session_explain_cut(const struct account *account);
/* Returns the status. But if the user's interrupt killed the command, it now reaches whom it would
 * have reached without us, so that a script or a loop stops too. */
int session_exit(const struct ending *ending);
