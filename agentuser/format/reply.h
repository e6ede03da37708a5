/* What the keeper and the warden say to a command: see format/helper.h. None of these blocks, so a
 * command that does not read loses the message. */
#pragma once

#include "base/mem.h"

/* `text` may be NULL. */
void tell(int connection, const char *key, const char *text);
PRINTF(2, 3) void notify(int connection, const char *format, ...);
/* Ends a request with `done`, or with failure() if `result` is an error. */
void answer(int connection, int result);
