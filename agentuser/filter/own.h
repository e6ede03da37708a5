/* The seccomp filters of our own processes that hear the agent. Any call that is not on their lists
 * fails with ENOSYS: so they can run no program, start no process and make no socket. */
#pragma once

/* Both set no_new_privs, cover every thread, and fail with a message. */
int filter_warden(void);
int filter_gate(void);
