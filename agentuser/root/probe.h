/* Tries what only root can try, for `agentuser doctor`. */
#pragma once

#include "root/self/creds.h"

int probe(int connection, const struct user *caller);
