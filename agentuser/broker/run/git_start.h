/* The user's git settings as they were when the broker started, from files that no agent can write.
 * Some changes of an agent's do reach .git/config, such as a remote's URL and the user's name. So
 * where git connects to, and in whose name it signs, is read only once. */
#pragma once

#include "broker/broker.h"

/* Reads them, if this is the user's own context. */
int git_start_read(struct broker *broker, struct strings *variables);
/* "key=value", in order: the system's and the global ones, and then the repository's if asked. */
NEVER_NULL const struct strings *git_start_settings(bool with_repository);
