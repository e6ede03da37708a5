/* The plan: all that the helper is asked to do for one context. The policy makes it, --dry-run
 * prints it, and the helper checks it and trusts none of it. */
#pragma once

#include "format/limits.h"

enum { UUID_SIZE = 37, PLAN_ZONES = 1024, PLAN_PATTERNS = 256, PLAN_BYTES = 256 << 20 };

enum zone_kind {
    ZONE_HIDE,
    ZONE_READ,
    ZONE_PRIVATE,
    ZONE_PROTECT,
    ZONE_ASK,
    ZONE_WRITE,
    ZONE_SCRATCH, /* a shared temporary directory: the context gets an empty one of its own */
    ZONE_KINDS
};

enum zone_flag {
    ZONE_OPTIONAL = 1,    /* left out if it is missing or out of the user's reach, as a hide is */
    ZONE_GUARDED = 2,     /* read-only because the user runs it later */
    ZONE_UNTRACKED = 4,   /* a write zone with no journal, tags or undo: a profile's own state */
    ZONE_SENSITIVE = 8,   /* the broker hears of the first open of a file there */
    ZONE_WATCHED = 16,    /* the same, for files that carry the mark of xattr-tools/tag.h */
    ZONE_BLANK = 32,      /* a hidden file that reads as empty: a secret, which programs may load */
    ZONE_ALIKE = 64,      /* and that git tracks, so it has its size, in newlines, and its time */
    ZONE_FORWARDED = 128, /* a hidden socket that leads to the broker: see format/mask.h */
    ZONE_PUBLIC = 256,    /* a read zone with the rights of any account: no view, and no grants */
    ZONE_FLAGS = 511,
};

struct zone {
    enum zone_kind kind;
    unsigned flags;
    char *path; /* clean, with no symlink in it; a directory or a single file */
    char *rule; /* for people: where it came from, such as "--protect" or "FILE:LINE" */
};

enum exec_rule { EXEC_ALLOW, EXEC_ASK, EXEC_DENY };

struct plan {
    char context[UUID_SIZE];
    char *store;        /* the context's directory, which the user owns: see format/journal.h */
    char *home;         /* the account's home, inside a zone; NULL for an empty temporary one */
    char *home_at;      /* the user's home, if it is a hide zone that the account's home covers */
    int64_t ttl;        /* seconds; 0 for the administrator's longest */
    bool acl_only;      /* --method acl */
    bool undo;          /* false with --no-undo */
    bool detached;      /* lives on when the process that started it is gone */
    bool allow_basic;   /* may run where namespaces are refused */
    struct zone *zones; /* in path_compare order, each path once */
    size_t zone_count;
    struct strings lent; /* the context's own files from earlier runs */
    int64_t saved_limit; /* bytes of saved versions */
    /* Files whose old versions are not saved: fnmatch patterns. One with no slash matches any part
     * of a path below its zone; one that begins with a slash, the whole path; any other, the path
     * from the top of its zone. A match on a directory covers what it holds. */
    struct strings no_undo;
    /* What nobody misses in the account's home: fnmatch patterns. One that begins with a slash
     * matches from the top of that home; any other, any part of a path there. */
    struct strings caches;
    struct strings services; /* by name, as format/service.h has them */
    struct limits limits;
    bool own_network;    /* a network namespace with only its loopback */
    enum exec_rule exec; /* for files that the agent can write */
    char *program;       /* the command's name, for the audit trail; or NULL */
};

const char *zone_kind_name(enum zone_kind kind);
/* The kind with that name, or -1. */
int zone_kind_parse(const char *name);
/* Whether the agent may change only its own files there. */
bool zone_is_protected(enum zone_kind kind);

/* Adds a zone in order, or replaces the one at that path. */
void plan_set_zone(struct plan *plan, enum zone_kind kind, const char *path, unsigned flags,
                   const char *rule);
/* The zone that rules a clean path (the longest one at or above it), or NULL. */
const struct zone *plan_zone_at(const struct plan *plan, const char *path);

/* A detached context can be entered from outside its namespaces, where there is no view. */
bool plan_wants_view(const struct plan *plan);
/* Whether it asks for something that ACLs alone cannot give. */
bool plan_needs_namespaces(const struct plan *plan);

void plan_write(const struct plan *plan, struct buf *out);
/* Decodes `text` in place into a zeroed plan. Fails with a message on anything unknown. */
int plan_read(struct buf *text, struct plan *ret);
void plan_free(struct plan *plan);
#define AUTO_PLAN CLEANUP(plan_free)

/* Whether a line of /etc/passwd can hold it. NULL does not. */
bool path_suits_passwd(const char *path);
/* In lower case, with its dashes. */
bool is_uuid(const char *text);
