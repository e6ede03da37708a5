/* The parts of agentuser-tag. */
#pragma once

#include "format/plan.h"

/* The command line. Zero means that an option was not given. */
struct order {
    bool json, null, mark;
    const char *context;
    int64_t newer_than, older_than; /* seconds */
    char **paths;                   /* ends with NULL */
};

/* Each returns the exit status. */
int tool_get(const struct order *order);
int tool_find(const struct order *order);
int tool_unmark(const struct order *order);

/* An O_PATH descriptor for a path as typed, of any length. Fails with a message. */
int tool_open(const char *path, int flags);
/* Words an error of tag_get. */
int tool_fail_to_read(int error, const char *path);
