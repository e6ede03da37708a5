/* What `agentuser explain` says of a host, a credential, a service, a command or children. */
#pragma once

#include "survey/launch.h"

/* These fail with a message. */
int explain_host(const struct launch *launch, const char *typed, bool json);
int explain_credential(const struct launch *launch, const char *variable, bool json);
int explain_service(const struct launch *launch, const char *typed, bool json);

void explain_children(const struct launch *launch, bool json);
void explain_command(const struct launch *launch, char *const *argv, bool json);
