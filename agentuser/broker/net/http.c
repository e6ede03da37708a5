#include "broker/net/http.h"

#include "base/error.h"

#include <string.h>

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

enum { MOST_DIGITS = 15, CHUNK_LINE_LIMIT = 4096 };

void buf_shift(struct buf *buf, size_t size)
{
    if (!size)
        return;
    memmove(buf->data, buf->data + size, buf->size - size);
    buf_cut(buf, buf->size - size);
}

static bool has_control(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (((unsigned char)text[i] < ' ' && text[i] != '\t') || text[i] == 0x7f)
            return true;
    return false;
}

static int parse_framing(const char *name, const char *value, struct http_request *ret)
{
    const bool sized = strcasecmp(name, "content-length") == 0;
    if (strcasecmp(name, "connection") == 0 && strcasestr(value, "close"))
        ret->close = true;
    if (!sized && strcasecmp(name, "transfer-encoding") != 0)
        return 0;
    const size_t digits = strspn(value, DIGITS);
    if (ret->sized || ret->body.state != BODY_DONE ||
        (sized ? !digits || digits > MOST_DIGITS || value[digits]
               : ret->old || strcasecmp(value, "chunked") != 0))
        return fail(EBADMSG, "a body needs either one Content-Length or chunked encoding");
    ret->sized = sized;
    ret->body.left = sized ? strtoull(value, NULL, 10) : 0;
    ret->body.state = !sized ? CHUNK_SIZE : ret->body.left ? BODY_PLAIN : BODY_DONE;
    return 0;
}

/* Servers disagree on a bare LF, on an empty line before the request, and on DEL. */
static bool is_strict(const char *head, size_t length)
{
    for (size_t i = 1; i < length; i++)
        if (head[i] == '\n' && head[i - 1] != '\r')
            return false;
    return *head != '\r' && *head != '\n' && !memchr(head, 0x7f, length);
}

int http_take_head(struct buf *in, struct http_request *ret)
{
    const int length = http_head_length(in->data, in->size);
    if (length <= 0)
        return length;
    if (!is_strict(in->data, (size_t)length))
        return fail(EBADMSG, "the request's head holds a control character");
    ret->text = xmemdup(in->data, (size_t)length);
    buf_shift(in, (size_t)length);
    struct http_head head;
    TRY(http_head_open(ret->text, &head));
    if (head.method[strspn(head.method, CAPITALS)])
        return fail(EBADMSG, "that is no HTTP/1 request");
    ret->method = head.method;
    ret->target = head.target;
    ret->old = ret->close = strcmp(head.version, "HTTP/1.0") == 0;
    struct http_header header;
    for (int got; (got = http_head_next(&head, &header)) != 0;) {
        TRY(got);
        if (ret->header_count == HTTP_MOST_HEADERS)
            return fail(E2BIG, "a request has at most %d headers", HTTP_MOST_HEADERS);
        ret->header[ret->header_count++] = header;
        TRY(parse_framing(header.name, header.value, ret));
    }
    return 1;
}

const char *http_header(const struct http_request *request, const char *name)
{
    for (size_t i = 0; i < request->header_count; i++)
        if (strcasecmp(request->header[i].name, name) == 0)
            return request->header[i].value;
    return NULL;
}

void http_request_free(struct http_request *request)
{
    free_at(&request->text);
}

/* Takes one of the lines between chunks: 1, or 0 if it is not all there yet. */
static int take_chunk_line(struct http_body *body, struct buf *in)
{
    const char *end = memmem(in->data, in->size, "\r\n", 2);
    const size_t length = end ? (size_t)(end - in->data) : in->size;
    if (length > CHUNK_LINE_LIMIT)
        return fail(E2BIG, "a line between chunks has at most %d bytes", CHUNK_LINE_LIMIT);
    if (!end)
        return 0;
    const size_t digits = strspn(in->data, DIGITS "abcdefABCDEF");
    if (has_control(in->data, length) || (body->state == CHUNK_END && length) ||
        (body->state == CHUNK_SIZE &&
         (!digits || digits > MOST_DIGITS || !strchr(";\r \t", in->data[digits]))))
        return fail(EBADMSG, "a chunk is malformed");
    if (body->state == CHUNK_SIZE) {
        body->left = strtoull(in->data, NULL, 16);
        body->state = body->left ? CHUNK_DATA : CHUNK_TRAILER;
    } else if (!length) {
        body->state = body->state == CHUNK_END ? CHUNK_SIZE : BODY_DONE;
    }
    buf_shift(in, length + 2);
    return 1;
}

int http_take_body(struct http_body *body, struct buf *in, char *out, int room)
{
    while (body->state != BODY_PLAIN && body->state != CHUNK_DATA) {
        const int got = in->size && body->state != BODY_DONE ? take_chunk_line(body, in) : 0;
        if (got <= 0)
            return got;
    }
    size_t size = in->size < (size_t)room ? in->size : (size_t)room;
    if (size > body->left)
        size = (size_t)body->left;
    if (size)
        memcpy(out, in->data, size);
    buf_shift(in, size);
    body->left -= size;
    if (!body->left)
        body->state = body->state == BODY_PLAIN ? BODY_DONE : CHUNK_END;
    return (int)size;
}

size_t mask_key(struct buf *text, const char *key)
{
    const size_t length = strlen(key);
    if (!text->size || !length)
        return text->size;
    char *at = text->data, *end = at + text->size;
    for (char *found; (found = memmem(at, (size_t)(end - at), key, length)); at = found + length)
        memset(found, '*', length);
    if ((size_t)(end - at) >= length)
        at = end - length + 1;
    while (at < end && memcmp(at, key, (size_t)(end - at)) != 0)
        at++;
    return (size_t)(at - text->data);
}
