/* The way out of a context's own network: one port on its loopback speaks HTTP, CONNECT and SOCKS5.
 */
#pragma once

#include "broker/broker.h"

/* Where the network is shared, it only stands in for each proxy of the user's that has a password
 * (survey/proxies.h), to those who have the placeholder. Fails with a message; stream_stop ends it.
 */
int proxy_start(struct broker *broker, struct strings *variables);
