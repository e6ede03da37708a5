/* The rules of the seccomp filter that every process of a context carries. */
#pragma once

#include "format/open_zones.h"

#include <seccomp.h>

/* Adds them to a filter that allows all else. -errno. */
int rules_for_agent(scmp_filter_ctx filter, unsigned watch, enum exec_rule exec);
