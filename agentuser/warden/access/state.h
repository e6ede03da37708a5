/* What the warden knows of its context. One lock covers it: see warden/access/lock.h. */
#pragma once

#include "base/acting.h"
#include "format/identity.h"
#include "format/open_zones.h"

struct warden {
    struct identity who;
    struct zones zones;      /* a copy of root's table, with descriptors of our own */
    const struct plan *plan; /* NULL if we only complete the journal */
    char *store_path;
    int store;
    int connection; /* where notices go */
    int thawer;     /* a command that is ending its freeze, and hears of veils too; or -1 */
    int broker;     /* the channel of format/helper.h, or -1 */
    pid_t usher, gate;
    bool basic;
    bool watched;    /* changes are trapped */
    unsigned watch;  /* which of them: see format/open_zones.h */
    bool exposed;    /* the account has run outside the namespaces, where only ACLs confine it */
    unsigned direct; /* sessions that do so now, which we do not see */
    char *mark;      /* for files that the agent writes, or NULL */
};
