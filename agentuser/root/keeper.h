/* The keeper: the helper process that stays with one context from its start to its end. This is
 * what it knows. To end an orphan, gc fills one in from the ledger. */
#pragma once

#include "format/monitor.h"
#include "format/open_zones.h"
#include "root/ledger/ledger.h"
#include "root/self/child.h"
#include "root/self/config.h"

enum phase {
    PHASE_LIVE,
    PHASE_DEAD,  /* no process of the agent's is left */
    PHASE_SWEPT, /* and no file or grant */
};

struct keeper {
    struct identity who;
    struct zones zones;
    struct ledger ledger;
    const struct admin_config *config; /* NULL for an orphan, like the plan */
    const struct plan *plan;
    enum phase phase;

    bool basic;
    bool watched;   /* the warden hears of each change */
    unsigned watch; /* how, as format/open_zones.h has it */
    bool exposed;   /* the account may have run outside the namespaces */
    bool cgroup;
    int mapping; /* the view's user namespace */
    int gates[GATES], witness;
    int *held; /* granted directories, where no handle could find them if the user moves them */
    size_t held_count;

    struct process init, gate, warden;
    int channel;             /* to the warden */
    int connection;          /* where notices go */
    int broker, gate_broker; /* the channels of format/helper.h, until they are passed on */
    bool ready;

    const char *why; /* set when the context is to end */
    char *cause;     /* what the warden says has failed, or NULL */
    int asker;       /* the connection that asked for the end, or -1 */
};
#define KEEPER_INIT                                                                                \
    {                                                                                              \
        .ledger.fd = -1, .mapping = -1, .gates = {-1, -1, -1}, .init.pidfd = -1, .gate.pidfd = -1, \
        .warden.pidfd = -1, .channel = -1, .broker = -1, .gate_broker = -1, .asker = -1,           \
        .witness = -1                                                                              \
    }
