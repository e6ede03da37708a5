/* What the user asks of run, create or explain, and the launch that survey/prepare.h makes of it.
 */
#pragma once

#include "format/plan.h"
#include "policy/terms.h"
#include "survey/carry/cargo.h"
#include "survey/secrets.h"

/* The options, as typed. */
struct request {
    const char *profile, *name, *context, *report;
    bool resume_latest, no_files, dry_run, quiet, json, help;
    bool shapes_plan;           /* a zone, --ttl, --method or --no-undo was given */
    char **operands;            /* the command, or explain's path; ends with NULL */
    struct profile *rules;      /* zones, environment, ttl, method */
    struct terms earlier_terms; /* a resumed context's: those that were options hold again */
};
void request_free(struct request *request);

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
    struct claims claims;   /* all that asked for a zone, heard or not */
    struct secrets secrets; /* the plan is whole once client/secrets.h has searched for these */
    const char *report;     /* where --report leads, for --dry-run; not ours to free */
    bool wants_keys;        /* a credential needs the broker */
    char *profile;          /* its name */
    char *directory;        /* where the command starts; NULL for the agent's home */
    /* NAME=VALUE, on top of the usher's own. In a value, "\x01" stands for the agent's home. */
    struct strings environment;
    struct seed *seeds;
    size_t seed_count;
    struct cargo cargo;
    /* The files in the home that git reads on some condition, in place of its usual two. */
    struct strings git_ignores, git_attributes;
    struct terms tools;      /* what the tools' files brought, besides zones */
    struct strings notices;  /* to tell the user, unless quiet */
    struct strings warnings; /* those of them that are told even then */
    struct strings guarded;  /* paths that later run as the user, whether they exist or not */
    struct strings guard_patterns;
    struct strings credential_files; /* git configs whose credentials the agent can read */
    struct strings skipped;          /* a line for each rule whose path is missing */
};
void launch_free(struct launch *launch);
