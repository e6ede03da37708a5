/* Which rights the agent is to have on a name, as a pure function. */
#pragma once

#include "format/monitor.h"
#include "format/plan.h"

/* What decides the agent's rights on one of the user's names. */
struct situation {
    enum zone_kind kind;
    unsigned mode;     /* type and permissions */
    unsigned user_may; /* what the kernel allows the user */
    bool owned;        /* by the user */
    bool linked;       /* a file with another name, which may be outside the zone */
    bool frail;        /* sshd would refuse keys if a write entry showed in its mode */
    bool pinned;       /* a directory in a write zone that holds a narrower zone */
    bool unused;       /* the warden will add the right to write when the agent first needs it */
    bool read_only;    /* its mount refuses writes */
    bool gated;        /* its mount refuses to open the user's files */
};

struct verdict rights_decide(const struct situation *situation);
