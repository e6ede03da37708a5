/* The agent's end of format/broker.h. All fail with a message. */
#pragma once

#include "base/channel.h"

/* Connects and sends a request. Returns the connection. */
int client_send(const struct buf *request, const int *fds, size_t fd_count);
/* The same with a sealed file of words. They end with NULL. */
int client_send_words(const struct buf *request, char *const *words);
/* Waits for the next part of the answer: 1 with a message, 0 at `done`. */
int client_next(int broker, struct message *message);
