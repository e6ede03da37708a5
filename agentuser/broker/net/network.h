/* What a context may reach, for every service that connects on its behalf. The agent may ask:
 *
 *   host HOST[:PORT] REASON   Puts it to the user, unless a rule denies it. A yes holds for the
 *                             context; `once` for one connection.               -> done */
#pragma once

#include "broker/broker.h"

/* A fresh TCP socket of the context's network, for AF_INET or AF_INET6. Fails with a message. */
int network_socket(struct broker *broker, int family);
/* The listening socket to which a ZONE_FORWARDED at that path leads. Fails with a message. */
int network_relay(struct broker *broker, const char *path);
/* A listening socket on the context's 127.0.0.1, at a free port. Fails with a message. */
int network_listen(struct broker *broker, int *port);

/* Goes by the rules of this context and of each ancestor, and by the family's narrowing. It may
 * wait for the user. It logs its answer; after a no, failure() says why and what to do. */
bool network_may_reach(struct broker *broker, const char *host, int port);
/* The same for an address, as text, to which that allowed host resolved. */
bool network_may_use(struct broker *broker, const char *host, const char *address, int port);

/* From now on the whole family reaches only what is also in `list` (see policy/hosts.h). When
 * this returns, its tracked connections to anything else are shut down. */
void network_narrow(struct broker *broker, const char *list);
/* Has a connected socket shut down by a narrowing, or at the context's end. If either has come
 * already, that happens now and the result is false. Untrack it before it is closed. */
bool network_track(struct broker *broker, int fd, const char *host, int port);
void network_untrack(struct broker *broker, int fd);
void network_stop(struct broker *broker);

int network_serve_host(struct broker *broker, int connection, struct message *request);
