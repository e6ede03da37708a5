/* The credential service: one port on the context's loopback. A request's placeholder says which
 * credential it wants, and shows that it comes from the agent and not from another local user. */
#pragma once

#include "broker/broker.h"

/* Fetches the keys, or takes the parent's, and adds the placeholders and base URLs. Fails with a
 * message; stream_stop ends it. */
int credentials_start(struct broker *broker, struct strings *variables);
