/* The user's end of usher/protocol.h: runs a command inside a live context, as if it were our own
 * child. `usher` is a connection, to be closed by the caller. All fail with a message. */
#pragma once

#include "terminal/relay.h"

int session_connect(const struct account *account);
/* Puts a file in the agent's home. A failure there shows in the next call. */
int session_seed(int usher, const char *name, const char *content, bool is_link);
int session_carry(int usher, const char *name, int kind, const struct buf *content);
/* The same, but adds the lines to what the file holds. */
int session_append(int usher, const char *name, const char *lines);
/* Holds all commands until `release` is readable: see usher/hold.h. */
int session_hold(int usher, int release);
/* Returns once those are done. */
int session_sync(int usher);
int session_set_defaults(int usher, const struct surroundings *surroundings);
/* Runs the command to its end. SIGPIPE is ignored afterwards. */
int session_run(int usher, const struct session *session, struct ending *ret);
/* Tells the user why a command was cut off. */
void session_explain_cut(const struct account *account);
/* Returns the status. But if the user's interrupt killed the command, it now reaches whom it would
 * have reached without us, so that a script or a loop stops too. */
int session_exit(const struct ending *ending);
