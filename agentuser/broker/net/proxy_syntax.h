/* What a client says to the proxy, in HTTP or SOCKS5, and what the user's variables say of an
 * upstream proxy. Pure. */
#pragma once

#include "broker/net/http_head.h"
#include "policy/hosts.h"

enum { SOCKS_VERSION = 5 };

struct proxy_request {
    struct endpoint to;
    bool tunnel; /* CONNECT or SOCKS5; else all below is set */
    bool secure; /* an https:// URL: we speak TLS for the client */
    char *method, *authority, *path, *version;
    struct buf fields; /* those to pass on, and the empty line */
    int64_t body;      /* its length; -1 if it is chunked, or another protocol follows */
};
void proxy_request_free(struct proxy_request *request);
#define AUTO_PROXY_REQUEST CLEANUP(proxy_request_free)

/* Each parser gives the number of bytes that it used, or 0 if it needs more, or fails with a
 * message. A request starts zeroed. */
int http_parse_request(const char *bytes, size_t size, struct proxy_request *ret);
int http_parse_status(const char *bytes, size_t size, int *ret);
int socks_parse_greeting(const char *bytes, size_t size);
int socks_parse_request(const char *bytes, size_t size, struct proxy_request *ret);

/* Reads [http://][USER[:PASSWORD]@]HOST[:PORT][/], and adds its Proxy-Authorization line, if any,
 * to `field`. Fails with a message that holds no part of it. */
int upstream_parse(const char *url, struct endpoint *ret, struct buf *field);
/* Whether a no_proxy list exempts that host. */
bool upstream_exempts(const char *list, const struct endpoint *to);
