/* A live context's zones, as root has opened them. The warden has a copy of the table. */
#pragma once

#include "base/node.h"
#include "format/plan.h"

/* What gives the agent its rights in a zone. */
enum method {
    METHOD_GRANTS, /* ACL entries, on a copy of the mount where there are namespaces */
    METHOD_VIEW,   /* see root/mount/view.h */
    METHOD_GATE,   /* grants, behind a gate: see root/mount/gate.h */
    METHOD_EMPTY,  /* a stand-in with nothing in it */
    METHODS
};

/* What is to be had, for a zone that is to be mounted. */
struct means {
    bool view, gate;
    bool watched; /* the warden hears of each change */
};
enum method method_choose(enum zone_kind kind, unsigned flags, struct means means);

struct open_zone {
    enum zone_kind kind;
    unsigned flags;
    char *path;
    int fd; /* O_PATH, on the host's mount, obtained with the user's rights */
    struct node node;
    enum method method;
    int mount;     /* root's: what the context is to have at `path`, or -1 */
    bool mounted;  /* the warden's: root has such a mount */
    bool internal; /* one of our own files, which is mounted as it is and never scanned */
    bool dormant; /* gated, read-only and its files not scanned, until the agent first needs more */
    bool fresh;   /* its mount is yet to be attached */
    bool witnessed; /* root's: see root/mount/witness.h */
};

/* A file in one, by a descriptor that was obtained with the user's rights. */
struct file {
    int fd;
    const char *path;
    struct node node;
};

/* In path_compare order. Zeroed, it is empty. */
struct zones {
    struct open_zone **item;
    size_t count;
};

/* Adds a zone that holds `fd`. One that was at that path is forgotten. */
NEVER_NULL struct open_zone *zones_add(struct zones *zones, enum zone_kind kind, const char *path,
                                       int fd);
void zones_close(struct zones *zones);
void zones_write(const struct zones *zones, struct buf *out);
/* Decodes that text in place, into zones with no descriptors. 0 or -EBADMSG. */
int zones_read(struct buf *text, struct zones *ret);

/* The zone that rules `path`, or NULL. */
struct open_zone *zones_at(const struct zones *zones, const char *path);
/* The one that rules the directory that holds `path`. */
struct open_zone *zones_around(const struct zones *zones, const char *path);
/* Whether a zone other than a write zone lies strictly below `path`. */
bool zones_narrower_below(const struct zones *zones, const char *path);
/* Whether a shown zone lies strictly below `path`. */
bool zones_shown_below(const struct zones *zones, const char *path);
/* Whether it shows the user's files to the agent, unlike a hidden or a scratch one. */
bool zone_is_shown(const struct open_zone *zone);
/* Whether a gate hears of reads there. It covers one mount, so those below are hidden. */
bool zone_is_watched(const struct open_zone *zone);
/* Whether it is the one that the account's home covers. */
bool zone_is_home(const struct plan *plan, const struct open_zone *zone);
/* Whether it lies directly in that one, and has a mount point there. A hide zone with none below it
 * needs none: what has its name there is the agent's own. */
bool zone_has_point_in_home(const struct plan *plan, const struct zones *zones,
                            const struct open_zone *zone);
/* The zone of the plan's lasting home, if it is a write zone with no other zone in it. */
struct open_zone *zones_lasting_home(const struct plan *plan, const struct zones *zones);
/* Whether the account can come to own files there. */
bool zone_takes_files(const struct open_zone *zone);
/* Whether the agent can change anything there that outlasts the context. */
bool zone_takes_changes(const struct open_zone *zone);

/* What the warden hears of the agent. The zones at the start decide it for good, as a filter can
 * neither be loosened nor see a path. */
enum watch {
    WATCH_TRAPS = 1,
    WATCH_WITNESSED = 2,  /* under the view it hears of new files afterwards: see witness.h */
    WATCH_LETS_NEW = 4,   /* an open with O_EXCL is not trapped, as no zone needs a grant for it */
    WATCH_LETS_TIMES = 8, /* nor is futimens, as none needs a loan or a question */
    WATCH_ALL = 15,
};
/* Whether the warden would hear of new files if this mount were a view for a zone of that kind. */
bool zone_suits_watch(const struct open_zone *zone, enum zone_kind kind, unsigned watch);
unsigned watch_choose(const struct zones *zones, bool trapped, bool witnessed);
