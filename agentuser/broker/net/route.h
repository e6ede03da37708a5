/* From an allowed host to a connection: straight there, or by the user's own proxy. */
#pragma once

#include "broker/broker.h"
#include "broker/net/proxy_syntax.h"

struct route {
    struct broker *broker;
    int fd;           /* non-blocking, and tracked; start it at -1 */
    bool to_proxy;    /* it leads to the user's proxy, which awaits a request with a whole URL */
    const char *by;   /* NULL, or the URL of the user's proxy that the agent has chosen */
    struct buf login; /* the line that goes with that request */
    struct buf early; /* what the host has said already */
};
/* Asks the rules, resolves once, and connects to an address that they allow. Fails with a message
 * for the agent; -EACCES is a refusal. */
int route_open(struct route *route, const struct proxy_request *request);
void route_close(struct route *route);
