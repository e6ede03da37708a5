/* What `agentuser explain` says of a host or a command. */
#pragma once

#include "cli/request.h"

/* Fails with a message. */
int explain_host(const struct launch *launch, const char *typed, bool json);
void explain_command(const struct launch *launch, char *const *argv, bool json);
