/* Follows what git would read or run by itself, from a config file on. */
#pragma once

#include "base/mem.h"

struct routes {
    const char *home;      /* for "~" */
    const char *top;       /* the work tree, in which git runs its commands; or NULL */
    struct strings places; /* absolute, and free of symlinks as far as they exist */
    struct strings links;  /* the symlinks on the way to those */
    unsigned files_read;
};
void routes_free(struct routes *routes);
#define AUTO_ROUTES CLEANUP(routes_free)

/* Adds the files that it includes under any condition, its hooks path, and the programs that its
 * settings name. */
void routes_of_config(struct routes *routes, const char *directory, const char *name);
/* Adds what the symlinks in a directory of hooks lead to. */
void routes_of_hooks(struct routes *routes, const char *directory, const char *name);
