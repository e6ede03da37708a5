/* A live context, as root sees it. */
#pragma once

#include "root/config.h"
#include "root/ledger.h"

/* A zone, opened. */
struct place {
    enum zone_kind kind;
    unsigned flags;
    char *path;
    int fd; /* O_PATH, on the host's mount, obtained with the user's rights */
    struct node node;
    int mount;     /* what the context is to have at `path`; -1 at the basic level */
    bool internal; /* one of our own files, which is mounted as it is and never scanned */
    bool gated;    /* see root/gate.h */
    bool view;     /* see root/view.h; otherwise rights come from ACL grants */
    bool dormant; /* gated, read-only and its files not scanned, until the agent first needs more */
    bool fresh;   /* its mount is yet to be attached */
};

enum gate { GATE_PRIVATE, GATE_SENSITIVE, GATE_WATCHED, GATES };

struct returned {
    char *path;
    uint64_t inode;
    int64_t mtime;
};

struct live {
    struct account account;
    struct user owner;
    const struct config *config; /* NULL when a ledger is replayed, like the plan */
    const struct plan *plan;
    struct ledger ledger;
    struct place **places; /* in path_compare order */
    size_t place_count;
    int *held; /* granted directories, where no handle could find them if the user moves them */
    size_t held_count;
    int connection; /* where notices go */
    int store, journal;
    bool shares_journal; /* it ends while a command of the user's may be appending */
    bool basic, warden;
    bool exposed;    /* the account has run outside the namespaces, where only ACLs confine it */
    unsigned direct; /* sessions that do so now, unseen by the warden */
    bool cgroup;
    struct returned *returned; /* the agent's files in protected zones, as last handed back */
    size_t returned_count;
    uid_t first_uid; /* of the account's range; 0 if the view's gids below it are not to be had */
    gid_t *view_groups;
    size_t view_group_count;
    int mapping; /* the view's user namespace */
    int init;    /* a pidfd of the context's first process */
    int gates[GATES], gate_process;
    int broker, gate_broker; /* the channels of format/helper.h, or -1 */
    char *mark;              /* for files that the agent writes, or NULL */
    pid_t init_pid;
};
#define LIVE_INIT                                                                                  \
    {                                                                                              \
        .ledger.fd = -1, .store = -1, .journal = -1, .init = -1, .gates = {-1, -1, -1},            \
        .broker = -1, .gate_broker = -1, .gate_process = -1, .mapping = -1                         \
    }
