/* Puts one of our seccomp filters on this process. filter/agent.c and own.c have their rules. All
 * fail with a message. */
#pragma once

#include "format/open_zones.h"

/* With the Landlock scope, for a process that has one thread and no_new_privs. If any call is to be
 * trapped, gives the listener for the warden. */
int filter_agent(unsigned watch, enum exec_rule exec, int *ret_listener);
/* Both set no_new_privs, and cover every thread. */
int filter_warden(void);
int filter_gate(void);
