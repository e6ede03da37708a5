/* The main thread's work while the context lives. */
#pragma once

#include "warden/requests.h"

/* From here on, SIGTERM from the keeper ends this thread's waits, and the loop. */
void loop_hear_keeper(pid_t keeper);
/* Serves the keeper socket and the context's creator, until the context is to end. */
void loop_run(struct desk *desk, int listener);
