/* The way into a context's own network: the ports of `publish`, on the user's 127.0.0.1. */
#pragma once

#include "broker/broker.h"

/* Does nothing for a child context, or where the network is shared. Fails with a message;
 * stream_stop ends it. */
int publish_start(struct broker *broker, struct strings *variables);
