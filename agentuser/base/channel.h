/* Messages between our processes: one record, and up to four descriptors, per packet of a
 * SOCK_SEQPACKET socket. What is too large for a packet travels as a sealed memory file. */
#pragma once

#include "base/record.h"

#include <sys/types.h>

enum { MESSAGE_LIMIT = 32768, MESSAGE_FDS = 4 };

struct message {
    struct record record;
    int fd[MESSAGE_FDS]; /* set one to -1 to keep it */
    size_t fd_count;
    char *text;
};
void message_free(struct message *message);
#define AUTO_MESSAGE CLEANUP(message_free)

/* All return -errno and set no message. */

/* Sends the one record in `text`. Never raises SIGPIPE. If the kernel loses it, other than for lack
 * of room, the connection is shut down, so that neither end waits for what depends on it. */
int channel_send(int socket, const struct buf *text, const int *fds, size_t fd_count);
/* The same, but never waits for room. Whoever made the socket may have filled it, and can clear its
 * O_NONBLOCK or fill it after a poll. */
int channel_offer(int socket, const struct buf *text, const int *fds, size_t fd_count);
/* Sends a record given as for record_add. */
#define channel_say(socket, ...)                                                                   \
    __extension__({                                                                                \
        AUTO_BUF struct buf say_ = {0};                                                            \
        record_add(&say_, __VA_ARGS__);                                                            \
        channel_send((socket), &say_, NULL, 0);                                                    \
    })
/* Frees what `message` held and fills it: 1, or 0 when the peer is gone. */
int channel_receive(int socket, struct message *message);
/* The same without allocating, for an empty message whose `text` has MESSAGE_LIMIT bytes. */
int channel_fill(int socket, struct message *message);

int channel_connect(const char *path);
int channel_listen(const char *path);
/* The uid that the other end had when it connected. */
int channel_peer(int socket, uid_t *ret);

/* A sealed memory file that holds `text`. A context that may run no new programs has none, and gets
 * a nameless file in /dev/shm. */
int sealed_file_make(const struct buf *text);
/* Appends its content. Anything but a sealed memory file is refused, so this never blocks. */
int sealed_file_read(int fd, size_t limit, struct buf *out);
/* The same, but the file need not be sealed. For what an agent sends; never for root. */
int sealed_file_read_unsealed(int fd, size_t limit, struct buf *out);

/* Two connected channels. Fails with a message. */
int make_channel(int *ret_ours, int *ret_other);
