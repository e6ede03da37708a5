/* What our seccomp filters share. All return -errno and set no message. */
#pragma once

#include "base/mem.h"

#include <seccomp.h>

/* Which of clone's arguments has its flags. */
#ifdef __s390__
enum { CLONE_FLAGS_AT = 1 };
#else
enum { CLONE_FLAGS_AT = 0 };
#endif

/* Calls of another architecture fail with ENOSYS. */
NEVER_NULL scmp_filter_ctx filter_new(uint32_t otherwise);
void filter_free(scmp_filter_ctx *filter);
#define AUTO_FILTER CLEANUP(filter_free)

int filter_refuse_if_set(scmp_filter_ctx filter, int call, unsigned argument, uint64_t bit);
/* Puts it on each thread of this process, which has no_new_privs. With `listen`, there must be only
 * one, and this gives the listener. */
int filter_load(scmp_filter_ctx filter, bool listen);
/* Loads a filter that refuses each setuid mode. The kernel takes a refusal before a trap. */
int filter_forbid_setuid(void);
