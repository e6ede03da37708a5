#include "broker/net/stream.h"

#include "base/error.h"
#include "base/text.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

/* Pipes count against a quota of the user's, so only a few busy streams get a wide one. */
enum { READ_SIZE = 16 << 10, WIDE_PIPE = 1 << 20, MOST_WIDE_PIPES = 8 };
enum { HALF_OPEN_MILLISECONDS = 15 * 60 * 1000 };

int64_t stream_deadline(int seconds)
{
    return time_steady() + seconds * NANOSECONDS;
}

static int await(int fd, short events, int64_t deadline)
{
    struct pollfd watch = {fd, events, 0};
    const int64_t left = (deadline - time_steady()) / (NANOSECONDS / 1000);
    const int ready = left > 0 ? or_errno(TEMP_FAILURE_RETRY(poll(&watch, 1, (int)left))) : 0;
    return ready ? ready : -ETIMEDOUT;
}

int stream_connect(int fd, const struct sockaddr *address, socklen_t size, int64_t deadline)
{
    TRY(or_errno(fcntl(fd, F_SETFL, O_NONBLOCK)));
    if (connect(fd, address, size) == 0)
        return 0;
    int error = errno;
    if (error == EINPROGRESS) {
        TRY(await(fd, POLLOUT, deadline));
        TRY(or_errno(getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error})));
    }
    return -error;
}

int stream_read(int fd, struct buf *in, int64_t deadline)
{
    char bytes[READ_SIZE];
    TRY(await(fd, POLLIN, deadline));
    const int got = or_errno(read(fd, bytes, sizeof bytes));
    if (got > 0)
        buf_add(in, bytes, (size_t)got);
    return got == 0 ? -ECONNRESET : got == -EAGAIN ? 0 : got;
}

int stream_write(int fd, const void *bytes, size_t size)
{
    const int64_t deadline = stream_deadline(STREAM_PATIENCE);
    for (size_t done = 0; done < size;) {
        const int sent = or_errno(send(fd, (const char *)bytes + done, size - done, MSG_NOSIGNAL));
        TRY(sent == -EAGAIN ? await(fd, POLLOUT, deadline) : sent);
        done += sent > 0 ? (size_t)sent : 0;
    }
    return 0;
}

/* One direction. */
struct flow {
    int from, to, pipe[2];
    int64_t limit, moved;
    size_t held;
    bool wide, done, broken;
};

static _Atomic int wide_pipes;

static void widen(struct flow *flow)
{
    if (flow->wide || flow->moved < WIDE_PIPE)
        return;
    flow->wide = ++wide_pipes <= MOST_WIDE_PIPES;
    if (flow->wide)
        fcntl(flow->pipe[1], F_SETPIPE_SZ, WIDE_PIPE);
    else
        wide_pipes--;
}

static void flow_free(struct flow *flow)
{
    wide_pipes -= flow->wide;
    close_at(&flow->pipe[0]);
    close_at(&flow->pipe[1]);
}

static void fill(struct flow *flow)
{
    char unwanted[READ_SIZE];
    const int64_t left = flow->limit < 0 ? WIDE_PIPE : flow->limit - flow->moved;
    const int got =
        or_errno(left ? splice(flow->from, NULL, flow->pipe[1], NULL,
                               left < WIDE_PIPE ? (size_t)left : WIDE_PIPE, SPLICE_F_NONBLOCK)
                      : read(flow->from, unwanted, sizeof unwanted));
    if (got > 0 && left) {
        flow->held = (size_t)got;
        flow->moved += got;
        widen(flow);
    } else if (got <= 0 && got != -EAGAIN) {
        flow->done = true;
        flow->broken = got < 0;
        if (!flow->broken)
            shutdown(flow->to, SHUT_WR);
    }
}

static void advance(struct flow *flow)
{
    if (!flow->held)
        fill(flow);
    if (!flow->held)
        return;
    const int sent =
        or_errno(splice(flow->pipe[0], NULL, flow->to, NULL, flow->held, SPLICE_F_NONBLOCK));
    flow->held -= sent > 0 ? (size_t)sent : 0;
    /* The other direction may still hold the reason. */
    flow->done = sent <= 0 && sent != -EAGAIN;
}

static struct pollfd watch_of(const struct flow *flow)
{
    if (flow->held)
        return (struct pollfd){flow->done ? -1 : flow->to, POLLOUT, 0};
    return (struct pollfd){flow->done ? -1 : flow->from, POLLIN, 0};
}

static void tune(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
}

void stream_join(int near, int far, int64_t limit)
{
    CLEANUP(flow_free) struct flow up = {near, far, {-1, -1}, .limit = limit};
    CLEANUP(flow_free) struct flow down = {far, near, {-1, -1}, .limit = -1};
    if (pipe2(up.pipe, O_CLOEXEC) < 0 || pipe2(down.pipe, O_CLOEXEC) < 0)
        return;
    tune(near);
    tune(far);
    while (!(up.done && down.done) && !up.broken && !down.broken) {
        struct pollfd watch[] = {watch_of(&up), watch_of(&down)};
        const int patience = up.done || down.done ? HALF_OPEN_MILLISECONDS : -1;
        if (TEMP_FAILURE_RETRY(poll(watch, COUNT(watch), patience)) <= 0)
            return;
        if (watch[0].revents)
            advance(&up);
        if (watch[1].revents)
            advance(&down);
    }
    /* A reset is passed on, so that nobody takes a part for the whole. */
    if (up.broken || down.broken)
        setsockopt(up.broken ? far : near, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                   sizeof(struct linger));
}

/* Like its broker, it is never freed. */
struct server {
    struct stream_service service;
    struct server *next;
    _Atomic int clients;
};

struct stream_client {
    struct server *server;
    int fd;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct server *servers;

static void *serve_client(void *data)
{
    AUTO_FREE struct stream_client *client = data;
    client->server->service.serve(&client->server->service, client->fd);
    client->server->clients--;
    close(client->fd);
    return NULL;
}

static void admit(struct server *server, int fd)
{
    struct stream_client *client = xcalloc(1, sizeof *client);
    *client = (struct stream_client){server, fd};
    if (++server->clients <= server->service.most && broker_thread(serve_client, client) == 0)
        return;
    server->clients--;
    free(client);
    stream_write(fd, server->service.busy, strlen(server->service.busy));
    close(fd);
}

static void *accept_clients(void *data)
{
    struct server *server = data;
    while (!server->service.broker->ended) {
        int fd = accept4(server->service.listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0)
            admit(server, fd);
        else
            usleep(10000); /* We are out of descriptors, for now. */
    }
    pthread_mutex_lock(&lock);
    close_at(&server->service.listener);
    pthread_mutex_unlock(&lock);
    return NULL;
}

int stream_serve(const struct stream_service *service)
{
    struct server *server = xcalloc(1, sizeof *server);
    server->service = *service;
    pthread_mutex_lock(&lock);
    server->next = TAKE(servers, server);
    pthread_mutex_unlock(&lock);
    return broker_thread(accept_clients, server);
}

void stream_stop(struct broker *broker)
{
    pthread_mutex_lock(&lock);
    for (const struct server *it = servers; it; it = it->next)
        if (it->service.broker == broker && it->service.listener >= 0)
            shutdown(it->service.listener, SHUT_RDWR);
    pthread_mutex_unlock(&lock);
}
