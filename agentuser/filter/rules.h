/* What the rules of our seccomp filters share. They run when agentuser is built: see filter/main.c.
 * All return -errno and set no message. */
#pragma once

#include "base/mem.h"

#include <seccomp.h>

/* Which of clone's arguments has its flags. */
#ifdef __s390__
enum { CLONE_FLAGS_AT = 1 };
#else
enum { CLONE_FLAGS_AT = 0 };
#endif

int filter_refuse_if_set(scmp_filter_ctx filter, int call, unsigned argument, uint64_t bit);
/* Adds the refusal of each setuid mode to a filter that allows all else. */
int rules_forbid_setuid(scmp_filter_ctx filter);
