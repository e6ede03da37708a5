/* From a name as a thread of the agent's gave it to the same name on the host. The name is
 * resolved with the agent's rights in the agent's own tree; the directory thus found is then opened
 * again from its zone's descriptor with the user's rights, and must be the same. */
#pragma once

#include "warden/look/way.h"

struct directory {
    unsigned users;
    int fd;     /* O_PATH on the host; -1 outside the zones */
    int inside; /* O_PATH in the agent's tree, or -1 */
    char *path;
    char *alias; /* the agent's path for it, if that is another: see warden/access/lasting.h */
    struct node node;
    uint64_t mount;  /* as the agent reached it */
    int64_t checked; /* when it was last seen at that path */
    unsigned noted;  /* the epoch in which the journal last heard of it */
    bool opened_up;  /* the agent has been given the right to change it */
};
NEVER_NULL struct directory *directory_hold(struct directory *directory);
void directory_release(struct directory **directory);

struct resolved_name {
    struct open_zone *zone; /* NULL outside the zones; the rest is then empty */
    struct directory *directory;
    char *path;
    const char *name;  /* its last part */
    struct node node;  /* what is there now, without `extra` */
    char *outside;     /* outside, its name in `directory`, if it was found by one */
    int stray_fd;      /* O_PATH, if `stray` has a mode */
    struct node stray; /* outside, what a descriptor holds: it may have been in a zone */
    bool unnamed;      /* outside, as a file that has no name (yet) */
    bool slash;        /* one followed its name */
    bool noted;        /* the journal has heard of this call, and so must hear its outcome */
};
void spot_free(struct resolved_name *spot);
#define AUTO_SPOT CLEANUP(spot_free)
bool spot_is_tracked(const struct resolved_name *spot);
/* Reads `node` again. -errno. */
int spot_look(struct resolved_name *spot);

/* Returns the error that the thread's own call would meet on the way to the last part. */
int locate(const struct warden *warden, struct way way, struct resolved_name *ret);
/* The same for a path on the host. */
int locate_path(const struct warden *warden, const char *path, struct resolved_name *ret);
/* Its first half, which leaves `node` empty. `near` keeps the directory for the next call. */
int locate_near(const struct warden *warden, struct directory **near, const char *path,
                struct resolved_name *ret);
/* The file that the way leads to in the thread's own tree, in a zone or not, as O_PATH. -errno. */
int locate_open(const struct warden *warden, struct way way);
/* Directories are remembered; forget them when one may have moved. */
void locate_forget(void);
