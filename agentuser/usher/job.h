/* A session's command, from its start to its exit. */
#pragma once

#include "usher/protocol.h"
#include "usher/setting.h"

struct job {
    int client;
    int release;         /* see usher/hold.h; or -1 */
    int terminal;        /* the pty's slave, or -1 */
    int stream[STREAMS]; /* -1 for a closed one */
    bool foreground;     /* whether it starts in the pty's foreground */
};

/* Runs the command in a process group of its own, and serves the client until one of them is
 * gone. The caller leads the session, and has all signals blocked. Fails with a message. */
int job_run(const struct job *job, const struct setting *setting);
