#include "broker/keys/forward.h"

#include "base/error.h"
#include "base/file.h"
#include "broker/net/authorities.h"

#include <fnmatch.h>
#include <linux/sockios.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PIECE = 64 << 10, CONNECT_SECONDS = 30, TICK_MS = 500, LINGER_READS = 64 };
/* The largest body that can be sent again, and the most that TLS and HTTP/2 say in parting. */
enum { LARGEST_KEPT = 8 << 20, FAREWELL_BYTES = 128 };

struct transfer {
    struct http_client *client;
    struct http_request *request;
    const struct passage *passage;
    CURL *curl;
    struct buf head, held; /* of the response, and not sent yet */
    struct buf kept;       /* the request's body so far, while `keeps` */
    size_t given;          /* of that, in this attempt */
    curl_off_t size;       /* of the whole body, or -1 */
    int status;
    bool uploads, keeps, paused, probed, head_sent, chunked, gone;
    const char *bad_body;
};

bool client_read(struct http_client *client, int milliseconds)
{
    if (client->ended)
        return false;
    const bool room = client->in.size < HTTP_HEAD_LIMIT;
    struct pollfd watch = {.fd = client->fd, .events = room ? POLLIN : 0};
    if (poll(&watch, 1, milliseconds) <= 0)
        return true;
    char piece[PIECE];
    const ssize_t got = room ? read(client->fd, piece, sizeof piece) : 0;
    if (got > 0)
        buf_add(&client->in, piece, (size_t)got);
    client->ended = got <= 0;
    return !client->ended;
}

void client_refuse(struct http_client *client, int status, const char *text)
{
    AUTO_FREE char *body = xprintf("agentuser: %s\n", text);
    AUTO_FREE char *answer = xprintf("HTTP/1.1 %d Refused\r\nContent-Type: text/plain\r\n"
                                     "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
                                     status, strlen(body), body);
    write_all(client->fd, answer + client->ahead, strlen(answer) - client->ahead);
}

void client_finish(struct http_client *client)
{
    if (client->connections)
        libcurl.multi_cleanup(client->connections);
    /* Closing with input unread would reset the connection, and could lose our last answer. */
    shutdown(client->fd, SHUT_WR);
    for (int i = 0; i < LINGER_READS; i++) {
        buf_free(&client->in);
        if (!client_read(client, TICK_MS) || !client->in.size)
            break;
    }
    buf_free(&client->in);
}

static bool is_among(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, FNM_CASEFOLD) != 0)
        patterns++;
    return *patterns != NULL;
}

static const char *const of_one_hop[] = {
    "connection", "keep-alive",        "proxy-*",        "te", "trailer",
    "upgrade",    "transfer-encoding", "http2-settings", NULL};
/* Some servers let these stand for the host, the path or the method. */
static const char *const overrides[] = {"host",
                                        "forwarded",
                                        "x?forwarded?*",
                                        "x?host",
                                        "x?original?*",
                                        "x?rewrite?url",
                                        "x?http?method*",
                                        "x?method?override",
                                        "x?http?host?override",
                                        NULL};
static const char *const set_by_us[] = {"content-length", "expect", "accept-encoding", NULL};

/* False if memory ran out. */
static bool add_header(struct curl_slist **list, const char *name, const char *start,
                       const char *rest)
{
    AUTO_FREE char *line = xprintf("%s%s%s%s", name, *start || *rest ? ": " : ";", start, rest);
    struct curl_slist *longer = libcurl.slist_append(*list, line);
    *list = longer ? longer : *list;
    return longer != NULL;
}

static bool make_headers(const struct transfer *it, struct curl_slist **list)
{
    const struct passage *passage = it->passage;
    const struct http_header *carrier = passage->carrier;
    const char *name = passage->credential->header ? passage->credential->header : carrier->name;
    AUTO_FREE char *scheme =
        strcasecmp(name, carrier->name) == 0
            ? xmemdup(carrier->value, strlen(carrier->value) - strlen(passage->placeholder))
            : xstrdup(strcasecmp(name, "authorization") == 0 ? "Bearer " : "");
    *list = libcurl.slist_append(NULL, "Expect:");
    bool good = *list && add_header(list, name, scheme, passage->key);
    for (size_t i = 0; good && i < it->request->header_count; i++) {
        const struct http_header *header = &it->request->header[i];
        if (!is_among(header->name, of_one_hop) && !is_among(header->name, overrides) &&
            !is_among(header->name, set_by_us) && strcasecmp(header->name, name) != 0 &&
            !strstr(header->value, passage->placeholder))
            good = add_header(list, header->name, header->value, "");
    }
    return good;
}

static size_t give_body(char *out, size_t size, size_t count, void *data)
{
    struct transfer *it = data;
    const size_t room = size * count;
    if (it->given < it->kept.size) {
        const size_t left = it->kept.size - it->given, part = left < room ? left : room;
        memcpy(out, it->kept.data + it->given, part);
        it->given += part;
        return part;
    }
    const int got =
        http_take_body(&it->request->body, &it->client->in, out, room > PIECE ? PIECE : (int)room);
    if (got < 0) {
        it->bad_body = "the request's chunks are malformed";
        return CURL_READFUNC_ABORT;
    }
    it->keeps &= it->kept.size + (size_t)got <= LARGEST_KEPT;
    if (it->keeps) {
        buf_add(&it->kept, out, (size_t)got);
        it->given = it->kept.size;
    }
    if (it->client->upload == UPLOAD_NONE)
        it->client->upload = UPLOAD_BEGUN;
    it->paused = got == 0 && it->request->body.state != BODY_DONE;
    return it->paused ? CURL_READFUNC_PAUSE : (size_t)got;
}

/* What the host's kernel has not acknowledged, the host cannot have read. */
static int close_socket(void *data, curl_socket_t fd)
{
    struct http_client *client = data;
    int unacknowledged = 0;
    if (client->upload == UPLOAD_BEGUN)
        client->upload =
            ioctl(fd, SIOCOUTQ, &unacknowledged) == 0 && unacknowledged > FAREWELL_BYTES
                ? UPLOAD_LOST
                : UPLOAD_ARRIVED;
    return close(fd);
}

static bool send_bytes(struct transfer *it, const char *bytes, size_t size)
{
    it->gone |= write_all(it->client->fd, bytes, size) < 0;
    return !it->gone;
}

static bool has_body(const struct transfer *it)
{
    return strcmp(it->request->method, "HEAD") != 0 && it->status != 204 && it->status != 304;
}

static bool send_head(struct transfer *it)
{
    it->chunked = has_body(it) && !it->request->old;
    buf_printf(&it->head, "%s%s\r\n", it->chunked ? "Transfer-Encoding: chunked\r\n" : "",
               it->request->close ? "Connection: close\r\n" : "");
    mask_key(&it->head, it->passage->key);
    it->head_sent = true;
    buf_shift(&it->head, TAKE(it->client->ahead, 0));
    return send_bytes(it, it->head.data, it->head.size);
}

static size_t take_header(char *bytes, size_t size, size_t count, void *data)
{
    struct transfer *it = data;
    size *= count;
    if (it->head_sent) /* a trailer */
        return size;
    AUTO_FREE char *line = xmemdup(bytes, size);
    line[strcspn(line, "\r\n")] = '\0';
    if (!*line && it->status >= 200)
        return send_head(it) ? size : 0;
    if (!*line) {
        buf_free(&it->head);
        return it->status == 101 ? 0 : size;
    }
    if (!it->head.size) {
        const char *status = strchrnul(line, ' ');
        it->status = (int)strtol(status, NULL, 10);
        buf_printf(&it->head, "HTTP/1.1%s\r\n", status);
        return size;
    }
    /* libcurl undoes any compression, so that the key can be found. */
    AUTO_FREE char *name = xmemdup(line, strcspn(line, ":"));
    if (!is_among(name, of_one_hop) && strcasecmp(name, "content-encoding") != 0 &&
        strcasecmp(name, "alt-svc") != 0 &&
        (strcasecmp(name, "content-length") != 0 || !has_body(it)))
        buf_printf(&it->head, "%s\r\n", line);
    return it->head.size > HTTP_HEAD_LIMIT ? 0 : size;
}

static bool send_held(struct transfer *it, size_t size)
{
    if (!size)
        return true;
    AUTO_BUF struct buf piece = {0};
    if (it->chunked)
        buf_printf(&piece, "%zx\r\n", size);
    buf_add(&piece, it->held.data, size);
    if (it->chunked)
        buf_text(&piece, "\r\n");
    buf_shift(&it->held, size);
    return send_bytes(it, piece.data, piece.size);
}

static size_t take_body(char *bytes, size_t size, size_t count, void *data)
{
    struct transfer *it = data;
    buf_add(&it->held, bytes, size * count);
    return it->head_sent && send_held(it, mask_key(&it->held, it->passage->key)) ? size * count : 0;
}

static bool set_target(struct transfer *it, const struct curl_slist *headers)
{
    const struct passage *passage = it->passage;
    AUTO_FREE char *url = xprintf("%s%s", passage->credential->site, it->request->target);
    return !(SET(it->curl, URL, url) || SET(it->curl, PATH_AS_IS, 1L) ||
             SET(it->curl, FOLLOWLOCATION, 0L) || !authorities_apply(it->curl, passage->ca) ||
             SET(it->curl, CLOSESOCKETFUNCTION, close_socket) ||
             SET(it->curl, CLOSESOCKETDATA, it->client) ||
             SET(it->curl, CONNECTTIMEOUT, (long)CONNECT_SECONDS) ||
             SET(it->curl, TCP_KEEPALIVE, 1L) || SET(it->curl, NOSIGNAL, 1L) ||
             SET(it->curl, HTTPHEADER, headers) ||
             SET(it->curl, HEADEROPT, (long)CURLHEADER_SEPARATE) ||
             SET(it->curl, SUPPRESS_CONNECT_HEADERS, 1L));
}

static bool set_streams(struct transfer *it)
{
    const struct http_request *request = it->request;
    const bool head = strcmp(request->method, "HEAD") == 0;
    return !((head && SET(it->curl, NOBODY, 1L)) ||
             (!head && it->uploads &&
              (SET(it->curl, UPLOAD, 1L) || SET(it->curl, INFILESIZE_LARGE, it->size))) ||
             SET(it->curl, CUSTOMREQUEST, request->method) ||
             SET(it->curl, ACCEPT_ENCODING, "identity") || SET(it->curl, READFUNCTION, give_body) ||
             SET(it->curl, READDATA, it) || SET(it->curl, HEADERFUNCTION, take_header) ||
             SET(it->curl, HEADERDATA, it) || SET(it->curl, WRITEFUNCTION, take_body) ||
             SET(it->curl, WRITEDATA, it));
}

/* For a client that will send no more. Only a write tells whether it has closed one way or both, so
 * it gets a byte that is right whatever follows: the H of HTTP, or a zero before a chunk's size. */
static bool still_listens(struct transfer *it)
{
    if (!TAKE(it->probed, true) && (!it->head_sent || it->chunked)) {
        it->client->ahead = !it->head_sent;
        send_bytes(it, it->head_sent ? "0" : "H", 1);
    }
    return !it->gone && poll(&(struct pollfd){.fd = it->client->fd}, 1, 0) == 0;
}

/* Works until the answer is complete or either side has gone. */
static CURLcode drive(struct transfer *it)
{
    struct http_client *client = it->client;
    for (int running, left; libcurl.multi_perform(client->connections, &running) == CURLM_OK;) {
        if (!running) {
            const CURLMsg *message = libcurl.multi_info_read(client->connections, &left);
            return message ? message->data.result : CURLE_FAILED_INIT;
        }
        struct curl_waitfd watch = {.fd = client->fd, .events = CURL_WAIT_POLLIN};
        const size_t before = client->in.size;
        libcurl.multi_poll(client->connections, &watch, !client->ended && before < HTTP_HEAD_LIMIT,
                           TICK_MS, NULL);
        if (!client_read(client, 0) && (it->paused || !still_listens(it))) {
            it->gone = true;
            return CURLE_ABORTED_BY_CALLBACK;
        }
        if (it->paused && client->in.size > before) {
            it->paused = false;
            libcurl.easy_pause(it->curl, CURLPAUSE_CONT);
        }
    }
    return CURLE_FAILED_INIT;
}

static CURLcode perform(struct transfer *it)
{
    struct http_client *client = it->client;
    struct curl_slist *headers = NULL;
    CURLcode code = CURLE_FAILED_INIT;
    if (!client->connections)
        client->connections = libcurl.multi_init();
    client->upload = UPLOAD_NONE;
    it->given = 0;
    it->paused = false;
    it->curl = libcurl.easy_init();
    if (client->connections && it->curl && make_headers(it, &headers) && set_target(it, headers) &&
        set_streams(it) && libcurl.multi_add_handle(client->connections, it->curl) == CURLM_OK) {
        code = drive(it);
        libcurl.multi_remove_handle(client->connections, it->curl);
    }
    libcurl.easy_cleanup(it->curl);
    libcurl.slist_free_all(headers);
    return code;
}

/* Whether a connection ended with no answer, after a body went into it. libcurl itself sends again
 * only what has no body. */
static bool is_stale(const struct transfer *it, CURLcode code)
{
    return !it->status &&
           (code == CURLE_SEND_FAIL_REWIND || code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR);
}

int forward(struct http_client *client, struct http_request *request, const struct passage *passage)
{
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n", last_chunk[] = "0\r\n\r\n";
    struct transfer it = {.client = client,
                          .request = request,
                          .passage = passage,
                          .size = request->sized ? (curl_off_t)request->body.left : -1,
                          .uploads = request->sized || request->body.state != BODY_DONE,
                          .keeps = client->connections != NULL};
    if (libcurl_load() < 0) {
        client_refuse(client, 502, failure());
        return -EIO;
    }
    if (http_header(request, "expect") && !request->old)
        send_bytes(&it, go_on, strlen(go_on));
    CURLcode code = perform(&it);
    if (is_stale(&it, code) && it.keeps &&
        (client->upload == UPLOAD_LOST || request->body.state != BODY_DONE))
        code = perform(&it);
    /* The host may have acted on it. The client sees what we saw, and decides as it would outside.
     */
    it.gone |= code == CURLE_SEND_FAIL_REWIND;
    /* An answer that broke off gets no last chunk, so the agent can tell. */
    const bool whole = code == CURLE_OK && it.head_sent && send_held(&it, it.held.size) &&
                       (!it.chunked || send_bytes(&it, last_chunk, strlen(last_chunk)));
    buf_free(&it.head);
    buf_free(&it.held);
    buf_free(&it.kept);
    if (it.head_sent || it.gone)
        return whole && !request->close && request->body.state == BODY_DONE;
    if (it.bad_body) {
        client_refuse(client, 400, it.bad_body);
        return 0;
    }
    /* Only libcurl's fixed texts: its detailed ones may quote the server. */
    const int result =
        fail(EIO, "cannot use %s at %s: %s%s", passage->credential->variable,
             passage->credential->site, libcurl.easy_strerror(code ? code : CURLE_GOT_NOTHING),
             passage->ca ? "" : authorities_hint(code));
    client_refuse(client, 502, failure());
    return result;
}
