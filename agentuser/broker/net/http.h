/* The HTTP/1 that an agent speaks to the credential service, and the masking of a key. Pure. */
#pragma once

#include "base/buf.h"
#include "broker/net/http_head.h"

enum { HTTP_MOST_HEADERS = 128 };

/* How much of a request's body is still to come. */
struct http_body {
    enum { BODY_DONE, BODY_PLAIN, CHUNK_SIZE, CHUNK_DATA, CHUNK_END, CHUNK_TRAILER } state;
    uint64_t left;
};

struct http_request {
    char *text; /* holds all the strings */
    const char *method, *target;
    struct http_header header[HTTP_MOST_HEADERS];
    size_t header_count;
    bool old;   /* HTTP/1.0 */
    bool close; /* no request may follow */
    bool sized; /* it has a Content-Length, be it 0 */
    struct http_body body;
};

/* Takes a head off the front of `in`, into a zeroed request: 1, or 0 if it is not all there yet.
 * Fails with a message on whatever two servers might read differently. */
int http_take_head(struct buf *in, struct http_request *ret);
/* The first header of that name, or NULL. */
const char *http_header(const struct http_request *request, const char *name);
void http_request_free(struct http_request *request);
#define AUTO_HTTP_REQUEST CLEANUP(http_request_free)

/* Moves up to `room` bytes of the body from `in` to `out`, and gives their number: 0 if the body is
 * done or more input is needed. Fails with a message. */
int http_take_body(struct http_body *body, struct buf *in, char *out, int room);

/* Overwrites each `key` in `text` with stars. Returns how many bytes may be passed on: the rest
 * could be the start of a key, and has to come before what is masked next. */
size_t mask_key(struct buf *text, const char *key);
/* Removes the first `size` bytes. */
void buf_shift(struct buf *buf, size_t size);
