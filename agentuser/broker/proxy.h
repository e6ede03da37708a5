/* The two ways through a context's own network. Both do nothing where the network is shared, and
 * fail with a message; stream_stop ends them. */
#pragma once

#include "broker/broker.h"

/* Out: one port on its loopback speaks HTTP, CONNECT and SOCKS5. */
int proxy_start(struct broker *broker, struct strings *variables);
/* In: the ports of `publish`, on the user's 127.0.0.1. A child context has none. */
int publish_start(struct broker *broker, struct strings *variables);
