/* What an agent gets in place of a secret. It also keeps other local users from the service. */
#pragma once

#include <stdbool.h>

/* A random word, to be freed. Fails with a message. */
int placeholder_make(char **ret);
/* Takes the same time wherever the two differ. */
bool placeholder_is(const char *given, const char *secret);
