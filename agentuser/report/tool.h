/* Runs one of the system's own programs on bytes in memory. */
#pragma once

#include "base/buf.h"

#define TOOL_FIRST "/proc/self/fd/3"
#define TOOL_SECOND "/proc/self/fd/4"

/* The program finds its inputs under those two names; its output is appended to `out`. It is looked
 * for in /usr/bin and /bin only, since PATH may lead to where an agent writes. Fails with a message
 * unless it exits with a status up to `highest`. */
int tool_run(char *const *argv, const struct buf *first, const struct buf *second, int highest,
             struct buf *out);
