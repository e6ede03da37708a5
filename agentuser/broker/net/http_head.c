#include "broker/net/http_head.h"

#include "base/error.h"

#include <string.h>

#define TOKEN "!#$%&'*+-.^_`|~0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

int http_head_length(const char *bytes, size_t size)
{
    for (size_t i = 0; i < size && i < HTTP_HEAD_LIMIT; i++) {
        const unsigned char byte = (unsigned char)bytes[i];
        if ((byte < ' ' && byte != '\t' && byte != '\r' && byte != '\n') ||
            (i && bytes[i - 1] == '\r' && byte != '\n'))
            return fail(EBADMSG, "the request's head holds a control character");
        if (byte == '\n' && i >= 2 &&
            (bytes[i - 1] == '\n' || (bytes[i - 1] == '\r' && bytes[i - 2] == '\n')))
            return (int)i + 1;
    }
    return size >= HTTP_HEAD_LIMIT
               ? fail(E2BIG, "a request's head has at most %d bytes", HTTP_HEAD_LIMIT)
               : 0;
}

int http_head_open(char *text, struct http_head *ret)
{
    char *line = strtok_r(text, "\r\n", &ret->rest);
    if (!line)
        return fail(EBADMSG, "the request is empty");
    ret->method = strsep(&line, " ");
    ret->target = strsep(&line, " ");
    ret->version = line;
    if (!line || !*ret->method || ret->method[strspn(ret->method, TOKEN)] ||
        (strcmp(line, "HTTP/1.1") != 0 && strcmp(line, "HTTP/1.0") != 0))
        return fail(EBADMSG, "that is no request of HTTP/1.0 or 1.1");
    return 0;
}

int http_head_next(struct http_head *head, struct http_header *ret)
{
    char *line = strtok_r(NULL, "\r\n", &head->rest);
    if (!line)
        return 0;
    char *colon = line + strspn(line, TOKEN);
    if (colon == line || *colon != ':')
        return fail(EBADMSG, "a line of the request's head is malformed");
    for (char *end = strchr(colon, '\0'); end[-1] == ' ' || end[-1] == '\t'; end--)
        end[-1] = '\0';
    *colon = '\0';
    const char *padded = colon + 1;
    *ret = (struct http_header){line, padded + strspn(padded, " \t"), padded};
    return 1;
}
