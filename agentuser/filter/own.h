/* The rules of the seccomp filters of our own processes that hear the agent. Any call that is not
 * on their lists fails with ENOSYS: so they can run no program, start no process and make no
 * socket. */
#pragma once

#include <seccomp.h>

/* Both add them to a filter that refuses all else. -errno. */
int rules_for_warden(scmp_filter_ctx filter);
int rules_for_gate(scmp_filter_ctx filter);
