/* HTTP and SOCKS5 from an agent. The server is sent one request, for the host that was judged. */
#include "broker/net/proxy_syntax.h"
#include "fuzz.h"

static void check_endpoint(const struct endpoint *to)
{
    CHECK(*to->host && is_printable(to->host) && !strpbrk(to->host, " /@"));
    CHECK(to->port > 0 && to->port < 65536);
}

static void check_http(const struct buf *input)
{
    AUTO_PROXY_REQUEST struct proxy_request request = {0}, early = {0}, again = {0};
    const int used = http_parse_request(input->data, input->size, &request);
    if (used <= 0)
        return;
    CHECK((size_t)used <= input->size && http_parse_request(input->data, used - 1, &early) == 0);
    check_endpoint(&request.to);
    if (request.tunnel)
        return;
    AUTO_BUF struct buf sent = {0};
    buf_printf(&sent, "%s http%s://%s%s %s\r\n%s", request.method, request.secure ? "s" : "",
               request.authority, request.path, request.version, request.fields.data);
    CHECK(http_parse_request(sent.data, sent.size, &again) == (int)sent.size);
    CHECK(strcmp(again.to.host, request.to.host) == 0 && again.body == request.body);
    CHECK(!strcasestr(request.fields.data, "\nhost:") && !strcasestr(sent.data, "\nproxy-"));
}

static void fuzz(struct buf *input)
{
    check_http(input);
    AUTO_PROXY_REQUEST struct proxy_request request = {0};
    int status;
    CHECK(http_parse_status(input->data, input->size, &status) <= (int)input->size);
    CHECK(socks_parse_greeting(input->data, input->size) <= (int)input->size);
    const int used = socks_parse_request(input->data, input->size, &request);
    CHECK(used <= (int)input->size);
    if (used > 0)
        check_endpoint(&request.to);
    struct endpoint upstream;
    AUTO_BUF struct buf field = {0};
    if (upstream_parse(input->data, &upstream, &field) == 0) {
        check_endpoint(&upstream);
        CHECK(!field.size || strcspn(field.data, "\r\n") == field.size - 2);
    }
    upstream_exempts(input->data, &(struct endpoint){"api.example.org", 443});
}
