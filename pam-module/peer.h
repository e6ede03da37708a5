/* The module's connections to a context's keeper and usher. Unlike the command's own, these never
 * end the process, whatever runs out. All return -errno and set no message. */
#pragma once

#include "base/channel.h"
#include "format/account.h"

/* `name` is "keeper" or "usher". The descriptor closes on exec. */
int peer_connect(const struct account *account, const char *name);

/* Takes one record of an answer. A failure ends the exchange. */
typedef int peer_listener(const struct record *record, void *data);
/* Sends `request`, a whole line, and gives `listen` each record before `done`. A refusal is passed
 * on too, and then the result is -EREMOTEIO. */
int peer_ask(int peer, const char *request, peer_listener *listen, void *data);
bool peer_refuses(const struct record *record);
