/* Brings a context's questions to the user while a command runs in it. */
#pragma once

#include "cli/paste.h"
#include "client/inbox.h"
#include "client/session.h"
#include "client/start.h"

struct attendant {
    struct start *start;
    struct session_watch *watch;
    struct terminal *terminal;
    struct inbox inbox;
    struct paste paste;
    int connection; /* to the broker of a context that was live before */
    int64_t told;   /* the last question that we named on standard error */
};

/* Adds a watch to the session, which also starts a late broker. */
void attendant_join(struct attendant *attendant, struct start *start, struct session *session);
void attendant_leave(struct attendant *attendant);
