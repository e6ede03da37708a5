/* TLS to a host, for a client that hands the proxy a whole https:// URL in the clear. */
#pragma once

#include "base/buf.h"
#include "broker/net/libcurl.h"
#include "policy/hosts.h"

struct tls {
    CURL *curl;
    int fd; /* not ours to close */
};

/* Shakes hands on a socket that is connected to `host`, and verifies it. Fails with a message. */
int tls_open(struct tls *tls, int fd, const struct endpoint *host);
/* Sends `out`, and then does as stream_join, until the host has finished. */
void tls_join(const struct tls *tls, int client, struct buf *out, int64_t limit);
void tls_close(struct tls *tls);
