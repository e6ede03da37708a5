/* Kinds of environment variable. An entry is NAME=VALUE. These allocate nothing. */
#pragma once

#include <stdbool.h>

/* Whether its name is among `names`, which ends with NULL. "LD_" stands for all that begin so. */
bool variable_is_among(const char *entry, const char *const *names);
/* Such a one comes from whoever enters a context, not from whoever started it. */
bool variable_describes_terminal(const char *entry);
