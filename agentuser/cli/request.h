/* From the options of run, create and explain to a plan. */
#pragma once

#include "format/plan.h"
#include "policy/terms.h"

/* The options, as typed. */
struct request {
    const char *profile, *name, *context;
    bool resume_latest, no_files, dry_run, quiet, json, help;
    bool shapes_plan;           /* a zone, --ttl, --method or --no-undo was given */
    char **operands;            /* the command, or explain's path; ends with NULL */
    struct profile *rules;      /* zones, environment, ttl, method */
    struct terms earlier_terms; /* a resumed context's: those that were options hold again */
};
/* Fails with a message for a usage error. */
int request_parse(int argc, char **argv, struct request *ret);
void request_free(struct request *request);
/* The lines of --help for these options. */
extern const char request_help[];

/* A file to put in the agent's home before its command starts. */
struct seed {
    char *name; /* relative to that home */
    char *content;
    bool is_link; /* then the content is its target */
};

/* All that is needed to start a context and a command in it. */
struct launch {
    struct plan plan; /* context, store, detached and lent are left to the caller */
    struct terms terms;
    bool wants_keys; /* a credential needs the broker */
    char *profile;   /* its name */
    char *directory; /* where the command starts; NULL for the agent's home */
    /* NAME=VALUE, on top of the usher's own. In a value, "\x01" stands for the agent's home. */
    struct strings environment;
    struct seed *seeds;
    size_t seed_count;
    struct strings notices; /* to tell the user, unless quiet */
    struct strings guarded; /* paths that later run as the user, whether they exist or not */
    struct strings skipped; /* a line for each rule whose path is missing */
};
/* Reads profiles and looks at the file system, and changes nothing. For a resumed context,
 * `earlier` is its last plan and `earlier_profile` its profile's name: its zones and options hold
 * again, below the request's own. Else both are NULL. Fails with a message. */
int launch_prepare(const struct request *request, const struct plan *earlier,
                   const char *earlier_profile, struct launch *ret);
/* Makes what the plan needs on disk: the profile's lasting home. */
int launch_make_state(const struct launch *launch);
/* Hides the sockets that lead out of a network. */
void launch_hide_network_services(struct plan *plan);
/* Prints it for --dry-run, with no variable's value. */
void launch_print(const struct launch *launch, bool json);
void launch_free(struct launch *launch);
/* The work tree in the plan of an earlier launch, or NULL. */
const char *launch_work_tree(const struct plan *plan);
