/* A process can have one seccomp listener, and some sandboxes hold it already. */
#pragma once

#include <stdbool.h>

/* Whether a context that this process starts can have one for its traps. */
bool listener_is_available(void);
