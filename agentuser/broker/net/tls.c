#include "broker/net/tls.h"

#include "base/error.h"
#include "broker/net/authorities.h"
#include "broker/net/http.h"
#include "broker/net/stream.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum { PIECE = 16 << 10, HALF_OPEN_MILLISECONDS = 15 * 60 * 1000 };

static curl_socket_t give_socket(void *data, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)purpose;
    (void)address;
    return fcntl(((const struct tls *)data)->fd, F_DUPFD_CLOEXEC, 0);
}

static int is_connected(void *data, curl_socket_t fd, curlsocktype purpose)
{
    (void)data;
    (void)fd;
    (void)purpose;
    return CURL_SOCKOPT_ALREADY_CONNECTED;
}

int tls_open(struct tls *tls, int fd, const struct endpoint *host)
{
    /* libcurl is not to look the name up again. It connects to nothing. */
    static struct curl_slist no_lookup = {"::127.0.0.1:", NULL};
    TRY(libcurl_load());
    AUTO_FREE char *name = endpoint_text(host->host, host->port);
    AUTO_FREE char *url = xprintf("https://%s/", name);
    CURL *curl = libcurl.easy_init();
    *tls = (struct tls){curl, fd};
    const bool unset =
        !curl || SET(curl, URL, url) || SET(curl, CONNECT_ONLY, 1L) || SET(curl, PROXY, "") ||
        SET(curl, CONNECT_TO, &no_lookup) || SET(curl, OPENSOCKETFUNCTION, give_socket) ||
        SET(curl, OPENSOCKETDATA, tls) || SET(curl, SOCKOPTFUNCTION, is_connected) ||
        SET(curl, SSL_ENABLE_ALPN, 0L) || SET(curl, NOSIGNAL, 1L) ||
        SET(curl, CONNECTTIMEOUT, (long)STREAM_PATIENCE) || !authorities_apply(curl, NULL);
    const CURLcode code = unset ? CURLE_FAILED_INIT : libcurl.easy_perform(curl);
    return code == CURLE_OK ? 0
                            : fail(EPROTO, "cannot speak TLS with %s: %s%s", name,
                                   libcurl.easy_strerror(code), authorities_hint(code));
}

/* Passes on all that the host has sent. False once there will be no more. */
static bool pass_answer(const struct tls *tls, int client)
{
    char piece[PIECE];
    size_t got;
    CURLcode code;
    while ((code = libcurl.easy_recv(tls->curl, piece, sizeof piece, &got)) == CURLE_OK && got)
        if (stream_write(client, piece, got) < 0)
            return false;
    /* A reset is passed on, so that nobody takes a part for the whole. */
    if (code != CURLE_OK && code != CURLE_AGAIN)
        setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    return code == CURLE_AGAIN;
}

void tls_join(const struct tls *tls, int client, struct buf *out, int64_t limit)
{
    bool hears = true;
    while (pass_answer(tls, client)) {
        struct pollfd watch[] = {{tls->fd, out->size ? POLLIN | POLLOUT : POLLIN, 0},
                                 {client, hears && !out->size ? POLLIN : 0, 0}};
        if (TEMP_FAILURE_RETRY(poll(watch, COUNT(watch), hears ? -1 : HALF_OPEN_MILLISECONDS)) <=
                0 ||
            watch[1].revents & (POLLERR | POLLHUP))
            return;
        if (watch[0].revents & POLLOUT) {
            size_t sent = 0;
            const CURLcode code = libcurl.easy_send(tls->curl, out->data, out->size, &sent);
            /* After a failure, the host's answer may still hold the reason. */
            buf_shift(out, code == CURLE_OK || code == CURLE_AGAIN ? sent : out->size);
        }
        if (watch[1].revents & POLLIN) {
            hears = stream_read(client, out, stream_deadline(STREAM_PATIENCE)) >= 0;
            if (limit >= 0 && (int64_t)out->size > limit)
                buf_cut(out, (size_t)limit);
            limit -= limit >= 0 ? (int64_t)out->size : 0;
        }
    }
}

void tls_close(struct tls *tls)
{
    if (tls->curl)
        libcurl.easy_cleanup(tls->curl);
}
