/* The way out of a context's own network: one port on its loopback speaks HTTP, CONNECT and SOCKS5.
 */
#pragma once

#include "broker/broker.h"

/* Does nothing where the network is shared. Fails with a message; stream_stop ends it. */
int proxy_start(struct broker *broker, struct strings *variables);
