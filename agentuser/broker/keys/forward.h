/* Carries one request of the agent's to a credential's host with the real key, and streams the
 * answer back without it. */
#pragma once

#include "broker/net/http.h"
#include "policy/credentials.h"

/* The agent's connection. */
struct http_client {
    int fd;
    struct buf in;     /* read, but not yet used */
    void *connections; /* those to hosts, which are kept for its next request */
    bool ended;        /* it will send no more, but may still listen */
    size_t ahead;      /* so many bytes of the next answer's head are sent already */
    /* What became of the connection that a request's body went into. */
    enum { UPLOAD_NONE, UPLOAD_BEGUN, UPLOAD_ARRIVED, UPLOAD_LOST } upload;
};
/* Waits that long for more input. False if the client will send no more. */
bool client_read(struct http_client *client, int milliseconds);
/* Answers with an error of our own, after which the connection is to be closed. */
void client_refuse(struct http_client *client, int status, const char *text);
/* Frees all but the descriptor, which can then be closed. */
void client_finish(struct http_client *client);

struct passage {
    const struct credential *credential;
    const char *key, *placeholder;
    const char *ca;                    /* certificates in PEM, or NULL */
    const struct http_header *carrier; /* the header in which the placeholder came */
};

/* Answers the request in any case. 1 if the connection can take another, 0 if not; fails with a
 * message if the host gave no answer. */
int forward(struct http_client *client, struct http_request *request,
            const struct passage *passage);
