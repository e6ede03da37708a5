/* What the warden does for the requests of format/helper.h. */
#pragma once

#include "base/channel.h"
#include "warden/freeze.h"
#include "warden/sessions.h"

struct client {
    int connection;
    uid_t uid;
    enum session_kind session;
};

/* What the requests and the loop share. */
struct desk {
    struct warden *warden;
    bool ends;
    char *cause; /* what has failed, so that the context must end; or NULL */
    int asker;   /* the connection that asked for the end, or -1 */
    int freezer; /* the connection that has it frozen, or -1 */
    struct frozen frozen;
    unsigned checkpoints, prompts;
    bool has_hook;    /* the agent reports its prompts, so entered lines mark nothing */
    bool labelled;    /* the last prompt had words */
    uint64_t results; /* the log's, at the last prompt */
};

/* Does what is asked, if that client may ask it, and answers. */
void request_serve(struct desk *desk, struct client *client, const struct message *request);
/* Undoes what lasts only as long as the client's connection. */
void request_hang_up(struct desk *desk, struct client *client);
/* Covers again each hidden or guarded name that the user has replaced, or ends the context. */
int desk_cover_replaced(struct desk *desk);
/* Ends the context for the failure at hand. */
void desk_fail(struct desk *desk);
/* The plan in a sealed file. Fails with a message. */
int request_plan(int fd, struct plan *ret);
