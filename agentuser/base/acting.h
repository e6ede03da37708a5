/* Whose rights file access has. Only the file-system uid changes, and for the calling thread alone.
 * For root that takes away its power over files, and leaves the rest. */
#pragma once

#include "base/mem.h"

#include <sys/types.h>

/* Until the end of the scope, files are reached as `uid`. */
#define ACTING_AS(uid) CLEANUP(act_as_before) __attribute__((unused)) uid_t acted_as_ = act_as(uid)
enum { ROOT = 0 };
/* Returns the uid acted as until now. Aborts if the kernel refuses. */
uid_t act_as(uid_t uid);
void act_as_before(const uid_t *uid);
