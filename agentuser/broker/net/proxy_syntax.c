#include "broker/net/proxy_syntax.h"

#include "base/error.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>

#define SCHEME "http://"
#define SECURE_SCHEME "https://"

enum { SOCKS_CONNECT = 1, SOCKS_IPV4 = 1, SOCKS_NAME = 3, SOCKS_IPV6 = 4 };

void proxy_request_free(struct proxy_request *request)
{
    free(request->method);
    free(request->authority);
    free(request->path);
    free(request->version);
    buf_free(&request->fields);
}

static bool begins(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static int parse_url(const char *url, struct proxy_request *ret)
{
    ret->secure = begins(url, SECURE_SCHEME);
    if (!ret->secure && !begins(url, SCHEME))
        return fail(EBADMSG, "this is a proxy: it takes a whole " SCHEME " or " SECURE_SCHEME
                             " URL, or CONNECT");
    const char *authority = url + strlen(ret->secure ? SECURE_SCHEME : SCHEME);
    const char *path = authority + strcspn(authority, "/?#");
    ret->authority = xmemdup(authority, (size_t)(path - authority));
    ret->path = xprintf("%s%s", *path == '/' ? "" : "/", path);
    return endpoint_parse(ret->authority, ret->secure ? 443 : 80, &ret->to);
}

struct framing {
    int64_t length;
    bool has_length, chunked, upgrade;
};

static int pass_header(const struct http_header *header, struct framing *framing, struct buf *out)
{
    const char *name = header->name;
    if (strcasecmp(name, "content-length") == 0 &&
        (TAKE(framing->has_length, true) || parse_count(header->value, &framing->length) < 0))
        return fail(EBADMSG, "the request's length is malformed");
    framing->chunked |= strcasecmp(name, "transfer-encoding") == 0;
    framing->upgrade |= strcasecmp(name, "upgrade") == 0;
    if (strcasecmp(name, "host") != 0 && strcasecmp(name, "connection") != 0 &&
        strcasecmp(name, "keep-alive") != 0 && !begins(name, "proxy-"))
        buf_printf(out, "%s:%s\r\n", name, header->padded);
    return 0;
}

int http_parse_request(const char *bytes, size_t size, struct proxy_request *ret)
{
    const int length = http_head_length(bytes, size);
    if (length == -EBADMSG)
        return fail(EBADMSG, "that is not HTTP (the proxy's own URL begins with " SCHEME ")");
    if (length <= 0)
        return length;
    AUTO_FREE char *text = xmemdup(bytes, (size_t)length);
    struct http_head head;
    TRY(http_head_open(text, &head));
    if (strchr(head.target, '\t'))
        return fail(EBADMSG, "that is no request of HTTP/1.0 or 1.1");
    ret->method = xstrdup(head.method);
    ret->version = xstrdup(head.version);
    ret->tunnel = strcmp(head.method, "CONNECT") == 0;
    TRY(ret->tunnel ? endpoint_parse(head.target, 443, &ret->to) : parse_url(head.target, ret));
    if (ret->tunnel)
        return length;
    /* The server is to see the host that was judged, and to serve no second request. */
    struct framing framing = {0};
    buf_printf(&ret->fields, "Host: %s\r\n", ret->authority);
    struct http_header header;
    for (int got; (got = http_head_next(&head, &header)) != 0;) {
        TRY(got);
        TRY(pass_header(&header, &framing, &ret->fields));
    }
    if (framing.chunked && framing.has_length)
        return fail(EBADMSG, "the request has both a length and a transfer encoding");
    buf_printf(&ret->fields, "Connection: %sclose\r\n\r\n", framing.upgrade ? "Upgrade, " : "");
    ret->body = framing.chunked || framing.upgrade ? -1 : framing.length;
    return length;
}

int http_parse_status(const char *bytes, size_t size, int *ret)
{
    const int length = http_head_length(bytes, size), code_at = sizeof "HTTP/1.1";
    if (length <= 0)
        return length;
    if (length < code_at + 4 || !begins(bytes, "HTTP/1."))
        return fail(EBADMSG, "that is no answer of HTTP");
    const char digits[] = {bytes[code_at], bytes[code_at + 1], bytes[code_at + 2], '\0'};
    *ret = (int)strtol(digits, NULL, 10);
    return length;
}

int socks_parse_greeting(const char *bytes, size_t size)
{
    const size_t methods = size < 2 ? 0 : (uint8_t)bytes[1];
    if (size < 2 + methods)
        return 0;
    if (bytes[0] != SOCKS_VERSION || !memchr(bytes + 2, 0, methods))
        return fail(EBADMSG, "the proxy speaks SOCKS5 without a password");
    return 2 + (int)methods;
}

int socks_parse_request(const char *bytes, size_t size, struct proxy_request *ret)
{
    const uint8_t *in = (const uint8_t *)bytes;
    if (size < 5)
        return 0;
    const int form = in[3];
    if (in[0] != SOCKS_VERSION || in[1] != SOCKS_CONNECT ||
        (form != SOCKS_IPV4 && form != SOCKS_NAME && form != SOCKS_IPV6))
        return fail(EBADMSG, "the proxy only connects, by TCP");
    const size_t start = form == SOCKS_NAME ? 5 : 4,
                 length = form == SOCKS_NAME   ? in[4]
                          : form == SOCKS_IPV4 ? sizeof(struct in_addr)
                                               : sizeof(struct in6_addr),
                 end = start + length;
    if (size < end + 2)
        return 0;
    char host[HOST_SIZE] = "";
    if (form == SOCKS_NAME)
        memcpy(host, in + start, length);
    else
        inet_ntop(form == SOCKS_IPV4 ? AF_INET : AF_INET6, in + start, host, sizeof host);
    TRY(endpoint_parse(host, 0, &ret->to));
    if (ret->to.port || (form == SOCKS_NAME && strlen(host) != length) || !(in[end] | in[end + 1]))
        return fail(EBADMSG, "the host or its port is malformed");
    ret->to.port = in[end] << 8 | in[end + 1];
    ret->tunnel = true;
    return (int)end + 2;
}

static void add_decoded(struct buf *out, const char *text, const char *end)
{
    for (; text < end; text++) {
        char byte = *text;
        if (byte == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            byte = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 2;
        }
        buf_add(out, &byte, 1);
    }
}

static void add_base64(struct buf *out, const struct buf *plain)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < plain->size; i += 3) {
        const size_t count = plain->size - i < 3 ? plain->size - i : 3;
        uint32_t group = 0;
        for (size_t j = 0; j < count; j++)
            group |= (uint32_t)(uint8_t)plain->data[i + j] << (16 - 8 * j);
        for (size_t j = 0; j < 4; j++)
            buf_add(out, j <= count ? &digits[group >> (18 - 6 * j) & 63] : "=", 1);
    }
}

int upstream_parse(const char *url, struct endpoint *ret, struct buf *field)
{
    const char *start = begins(url, SCHEME) ? url + strlen(SCHEME) : url, *at = strrchr(start, '@');
    const char *host = at ? at + 1 : start;
    AUTO_FREE char *authority = xmemdup(host, strcspn(host, "/"));
    if (strstr(start, "://") || endpoint_parse(authority, 1080, ret) < 0)
        return fail(EINVAL, "the user's own proxy is not of the form " SCHEME "HOST:PORT");
    if (at) {
        AUTO_BUF struct buf login = {0};
        add_decoded(&login, start, at);
        buf_text(&login, memchr(start, ':', (size_t)(at - start)) ? "" : ":");
        buf_text(field, "Proxy-Authorization: Basic ");
        add_base64(field, &login);
        buf_text(field, "\r\n");
    }
    return 0;
}

bool upstream_exempts(const char *list, const struct endpoint *to)
{
    CLEANUP(strings_free) struct strings words = {0};
    split_words(list, &words);
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.item[i] + (*words.item[i] == '.');
        AUTO_FREE char *below = xprintf("*.%s", word);
        if (hosts_list_has(word, to->host, to->port) || hosts_list_has(below, to->host, to->port))
            return true;
    }
    return false;
}
