/* Goes through the names of a project, breadth first and a little at a time, following no symlink.
 * Of a directory that git ignores it lists the top, and then only so much. An agent may have
 * written the ignore rules, so what must not be missed needs a record of its own. */
#pragma once

#include "base/mem.h"

/* What listing one directory counts for, in names. */
enum { SCAN_DIRECTORY_COST = 16 };

struct scan {
    /* Given. `visit` gets each path but a .git, with its DT_ type. It says whether to enter it. */
    bool (*visit)(const char *path, size_t size, unsigned char type, void *data);
    void *data;
    bool thorough; /* heed no ignore rules */
    /* Its own. */
    struct scan_directory **queue;
    size_t count, next;
    struct scan_directory *open;
};

/* Adds a clean path to start at. */
void scan_add(struct scan *scan, const char *top);
/* Goes on for about that many names. Returns 1 once all is seen, else 0. A directory that the user
 * cannot list is passed over. Fails with a message. */
int scan_step(struct scan *scan, size_t names);
void scan_free(struct scan *scan);
