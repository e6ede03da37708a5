/* Streams for the proxy, credentials, and published and forwarded ports. Sockets here are
 * non-blocking. */
#pragma once

#include "base/buf.h"
#include "broker/broker.h"

#include <sys/socket.h>

enum { MOST_STREAMS = 512, STREAM_PATIENCE = 30 /* seconds */ };

/* A time for the functions below, which give -errno and set no message. */
int64_t stream_deadline(int seconds);
int stream_connect(int fd, const struct sockaddr *address, socklen_t size, int64_t deadline);
/* Appends what comes next. The end of the stream is an error. */
int stream_read(int fd, struct buf *in, int64_t deadline);
int stream_write(int fd, const void *bytes, size_t size);
/* Copies both ways until both have ended. Of what `near` sends, only `limit` bytes pass, unless
 * that is -1. */
void stream_join(int near, int far, int64_t limit);

#define STREAM_BUSY                                                                                \
    "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\n\r\n"                                \
    "agentuser: too many connections are open\n"

struct stream_service {
    struct broker *broker;
    int listener, port;
    void (*serve)(const struct stream_service *service, int client); /* leaves it open */
    int most;                                                        /* clients at a time */
    const char *busy;                                                /* what one more is told */
    void *data;                                                      /* for `serve` */
};
/* Takes the listener, and serves each client in a thread until stream_stop. Fails with a message.
 */
int stream_serve(const struct stream_service *service);
void stream_stop(struct broker *broker);
