/* What the parts of carrying share. */
#pragma once

#include "policy/carry_line.h"
#include "policy/wildcard.h"
#include "settings/scrub.h"
#include "survey/launch.h"
#include "survey/survey.h"

#include <sys/stat.h>

enum { CARRY_FILE_LIMIT = 16 << 20 };

struct secret_pattern {
    int use; /* as a path_rule has it */
    struct wildcard wildcard;
};

/* One start's. */
struct carrier {
    const struct survey *survey;
    struct launch *launch;
    struct secrecy secrecy;
    struct strings variables;        /* the names of those that the agent gets */
    struct secret_pattern *patterns; /* made at the first need */
    size_t pattern_count;
    uint64_t rules; /* a checksum of all in the profile that a copy's content depends on */
};

/* A file or folder that is still to be looked at. */
struct pending {
    char *source, *target;
    enum { PENDING_NAMED, PENDING_INSIDE, PENDING_MENTIONED } how;
    int depth;
};

/* All that the profile says of one target. */
struct job {
    struct carrier *carrier;
    struct carry_line line; /* the sum of its lines */
    char *source;           /* the last of their sources that exists, or NULL */
    char *moved, *usual;    /* where a variable has moved that from and to, or NULL */
    struct strings adds, seeds;
    struct pending *pending;
    size_t pending_count;
    struct strings left_out; /* a few words for each thing */
    size_t findings;         /* the same, counted with repeats */
    size_t overruled;        /* how many of them an `add` replaced, for which there is no remedy */
    bool lost_keys;
};

void job_push(struct job *job, const char *source, const char *target, int how, int depth);
PRINTF(2, 3) void job_leave_out(struct job *job, const char *format, ...);
/* A path as the user would write it, to be freed. */
NEVER_NULL char *job_shown(const struct job *job, const char *path);
/* The agent's present copy, which may be hostile: no link is followed. -errno if there is none.
 * Without `out`, only the status is given. */
int job_read_copy(const struct job *job, const char *target, struct stat *status, struct buf *out);
/* Records that the target is this job's, and ships it unless the copy is the same: 1 if it did. */
int job_deliver(struct job *job, const char *target, const struct buf *content, bool program);
