/* What `agentuser grant` does, for the broker. */
#pragma once

#include <stdbool.h>

/* `path` is resolved already, and is refused if it now leads elsewhere. Fails with a message. */
int grant_path(const char *uuid, const char *path, bool write);
