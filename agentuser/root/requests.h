/* What a keeper does for the requests of format/helper.h. */
#pragma once

#include "base/channel.h"
#include "root/processes.h"
#include "root/sessions.h"

struct client {
    int connection;
    uid_t uid;
    enum session session;
};

/* What the requests and the keeper's loop share. */
struct keeper {
    struct live live;
    const char *why; /* set when the context is to end */
    int asker;       /* the connection that asked for that, or -1 */
    int freezer;     /* the connection that has it frozen, or -1 */
    struct frozen frozen;
    unsigned checkpoints;
};

/* Does what is asked, if that client may ask it, and answers. */
void request_serve(struct keeper *keeper, struct client *client, const struct message *request);
/* Undoes what lasts only as long as the client's connection. */
void request_hang_up(struct keeper *keeper, struct client *client);
/* The plan that comes with a request. Fails with a message. */
int request_plan(const struct message *request, struct plan *ret);
