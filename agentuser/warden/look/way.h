/* A walk along a path as the kernel makes it for a thread of the agent's: with the agent's rights,
 * in the agent's own tree. */
#pragma once

#include "warden/access/state.h"

#include <linux/openat2.h>

/* With either of these, a walk stays below its start. */
enum { SCOPED = RESOLVE_BENEATH | RESOLVE_IN_ROOT };

struct way {
    pid_t thread;
    int start;        /* its descriptor, or AT_FDCWD */
    const char *path; /* "" is that descriptor itself */
    bool follow;      /* a final symlink */
    uint64_t resolve; /* as for openat2 */
    bool creates;     /* it is an open with O_CREAT */
    bool to_parent;   /* the last part is not looked up, and may be dots */
};

struct way_end {
    int at;     /* O_PATH */
    char *name; /* the last part, if `at` is the directory that holds it; else NULL */
    bool slash; /* that was followed by a slash, so it is to be a directory */
};
void way_end_free(struct way_end *end);
#define AUTO_WAY_END CLEANUP(way_end_free)

/* Returns the error that the thread's own call would meet on the way to the last part. */
int way_walk(const struct warden *warden, struct way way, struct way_end *ret);
/* The file that is there, as O_PATH. -errno. */
int way_open(const struct way_end *end);
bool is_dots(const char *name);
