/* The head of an HTTP/1 message, as both the proxy and the credential service read it. Each adds
 * rules of its own. Pure. All fail with a message. */
#pragma once

#include <stddef.h>

enum { HTTP_HEAD_LIMIT = 64 << 10 };

struct http_head {
    const char *method, *target, *version;
    char *rest; /* the lines that are still to be read */
};

struct http_header {
    const char *name, *value;
    const char *padded; /* the value, with the blanks that came before it */
};

/* The number of bytes through the first empty line, or 0 if more are needed. A line ends with LF
 * or CRLF, and has no byte below a space but a tab. */
int http_head_length(const char *bytes, size_t size);
/* Reads the request line of a whole head. `text` is cut in place, and holds all the strings. */
int http_head_open(char *text, struct http_head *ret);
/* 1 with the next header, or 0 at the end. */
int http_head_next(struct http_head *head, struct http_header *ret);
