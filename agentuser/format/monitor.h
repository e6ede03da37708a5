/* How the warden talks to root's keeper. The keeper trusts it as it trusts the user, and no more.
 *
 * The keeper runs agentuser-warden with a channel (base/channel.h) as descriptor 3, and sends:
 *
 *   start USHER GATE BASIC WATCH CGROUP STORE    USHER and GATE are pids, or 0.
 *         + the identity, as a sealed file (format/identity.h)
 *         + the connection that asked for the start, or for the end
 *         + the plan. With none, the context's keeper or warden is gone, and this one only
 *           completes the journal.
 *   sockets    Follows a plan: the keeper socket, the usher's channel, the broker socket, and
 *              perhaps the broker's channel. See format/helper.h.
 *
 * From then on only the warden asks, one request at a time:
 *
 *   KEY NUMBER NAME TEXT MORE + descriptors
 *         -> done RESULT, perhaps with a descriptor or a sealed file; or error ERRNO TEXT
 *
 * root/monitor.c has the table. A LIST is a sealed file of records. An unknown or malformed request
 * ends the context. SIGTERM from the keeper tells the warden to ask for the `end`. */
#pragma once

#include <stdbool.h>

#define WARDEN_PATH LIBEXEC_DIR "/agentuser-warden"
#define COPIES_NAME "held" /* in the store: the agent's copies of guarded files */
enum { WARDEN_CHANNEL = 3 };
/* So many of its threads have the account as their real uid, and count against its processes. */
enum { WARDEN_THREADS = 3 };

enum { GRANT_BATCH = 512, WITNESS_BATCH = 128 };

/* The rights that the agent is to have on one name. */
struct verdict {
    unsigned may;
    bool sticky;
    bool needed;    /* the rights of "other" will not do */
    bool restricts; /* without it the agent could do too much */
};

enum loan {
    LOAN_CALL, /* for one call */
    LOAN_RUN,  /* until the next hand-back */
    LOAN_OWN,  /* the same, of a file that the context made earlier */
};

/* agentuser-gate runs as the account. From descriptor 3 on it has a fanotify group for each gate
 * that is in use, pidfds of the usher and of the keeper, and perhaps its channel to the broker. */
#define GATE_PATH LIBEXEC_DIR "/agentuser-gate"
enum gate { GATE_PRIVATE, GATE_SENSITIVE, GATE_WATCHED, GATES };
enum { GATE_USHER = GATES, GATE_KEEPER, GATE_BROKER, GATE_DESCRIPTORS };
