#include "base/channel.h"

#include "base/error.h"
#include "base/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

union control {
    struct cmsghdr align;
    char bytes[CMSG_SPACE(sizeof(int) * MESSAGE_FDS)];
};

void message_free(struct message *message)
{
    for (size_t i = 0; i < message->fd_count; i++)
        close_at(&message->fd[i]);
    free(message->text);
    *message = (struct message){.record.key = ""};
}

static int send_with(int flags, int socket, const struct buf *text, const int *fds, size_t fd_count)
{
    if (text->size > MESSAGE_LIMIT || fd_count > MESSAGE_FDS)
        return -EMSGSIZE;
    union control control = {0};
    struct iovec content = {text->data, text->size};
    struct msghdr header = {.msg_iov = &content, .msg_iovlen = 1};
    if (fd_count) {
        header.msg_control = &control;
        header.msg_controllen = CMSG_SPACE(sizeof(int) * fd_count);
        control.align.cmsg_len = CMSG_LEN(sizeof(int) * fd_count);
        control.align.cmsg_level = SOL_SOCKET;
        control.align.cmsg_type = SCM_RIGHTS;
        memcpy(control.bytes + CMSG_LEN(0), fds, sizeof(int) * fd_count);
    }
    const int sent = or_errno(TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL | flags)));
    if (sent < 0 && sent != -EAGAIN && sent != -EPIPE && sent != -ECONNRESET)
        shutdown(socket, SHUT_RDWR);
    return sent < 0 ? sent : 0;
}

int channel_send(int socket, const struct buf *text, const int *fds, size_t fd_count)
{
    return send_with(0, socket, text, fds, fd_count);
}

int channel_offer(int socket, const struct buf *text, const int *fds, size_t fd_count)
{
    return send_with(MSG_DONTWAIT, socket, text, fds, fd_count);
}

int channel_receive(int socket, struct message *message)
{
    message_free(message);
    message->text = xrealloc(NULL, MESSAGE_LIMIT);
    return channel_fill(socket, message);
}

int channel_fill(int socket, struct message *message)
{
    union control control = {0};
    struct iovec content = {message->text, MESSAGE_LIMIT};
    struct msghdr header = {.msg_iov = &content,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    int size;
    /* A peer that closes with our message unread resets us once; what it sent is still queued. */
    do
        size = or_errno(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));
    while (size == -EINTR || size == -ECONNRESET);
    TRY(size);
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&header); part; part = CMSG_NXTHDR(&header, part)) {
        if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_RIGHTS) {
            message->fd_count = (part->cmsg_len - CMSG_LEN(0)) / sizeof(int);
            memcpy(message->fd, CMSG_DATA(part), message->fd_count * sizeof(int));
        }
    }
    if (size == 0)
        return 0;
    if (header.msg_flags & (MSG_TRUNC | MSG_CTRUNC) || message->text[size - 1] != '\n')
        return -EBADMSG;
    TRY(record_parse(message->text, (size_t)size - 1, false, &message->record));
    return 1;
}

static int open_socket(const char *path, bool listening)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return -ENAMETOOLONG;
    memcpy(address.sun_path, path, strlen(path));
    AUTO_CLOSE int fd = or_errno(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    TRY(fd);
    if (listening) {
        TRY(or_errno(bind(fd, (struct sockaddr *)&address, sizeof address)));
        TRY(or_errno(listen(fd, SOMAXCONN)));
    } else {
        TRY(or_errno(connect(fd, (struct sockaddr *)&address, sizeof address)));
    }
    return TAKE_FD(fd);
}

int channel_connect(const char *path)
{
    return open_socket(path, false);
}

int channel_listen(const char *path)
{
    return open_socket(path, true);
}

int channel_peer(int socket, uid_t *ret)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    TRY(or_errno(getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size)));
    *ret = peer.uid;
    return 0;
}

enum { SEALS = F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK };

int sealed_file_make(const struct buf *text)
{
    AUTO_CLOSE int fd = or_errno(memfd_create("agentuser", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    const bool sealable = fd != -ENOSYS;
    if (!sealable)
        fd = or_errno(open("/dev/shm", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
    TRY(fd);
    TRY(write_all(fd, text->data, text->size));
    if (sealable)
        TRY(or_errno(fcntl(fd, F_ADD_SEALS, SEALS)));
    return TAKE_FD(fd);
}

int sealed_file_read(int fd, size_t limit, struct buf *out)
{
    int seals = fcntl(fd, F_GET_SEALS);
    return seals < 0 || (seals & SEALS) != SEALS ? -EBADMSG
                                                 : sealed_file_read_unsealed(fd, limit, out);
}

int sealed_file_read_unsealed(int fd, size_t limit, struct buf *out)
{
    /* Only a regular file in memory answers this. */
    if (fcntl(fd, F_GET_SEALS) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return -EBADMSG;
    return read_all(fd, limit, out);
}

int make_channel(int *ret_ours, int *ret_other)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail(errno, "cannot make a socket: %m");
    *ret_ours = ends[0];
    *ret_other = ends[1];
    return 0;
}
