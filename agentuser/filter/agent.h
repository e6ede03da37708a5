/* The seccomp filters and the Landlock scope that every process of a context carries. */
#pragma once

#include "format/open_zones.h"

/* Puts them on this process, which has no_new_privs. If it is `watched`, gives the listener for the
 * warden. Fails with a message. */
int filter_agent(unsigned watch, enum exec_rule exec, int *ret_listener);
