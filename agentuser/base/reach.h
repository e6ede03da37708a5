/* Opens files with the rights in force. Where a mode is in the way that its owner could change, it
 * takes single steps with help. All return a descriptor or -errno. */
#pragma once

struct reach_help {
    int (*step)(int dirfd, const char *name); /* opens a name as O_PATH */
    int (*reopen)(int fd);                    /* opens a file or a directory for reading */
};
void reach_set_help(struct reach_help help);

/* path_open, with no help. Reading from what it opens leaves the access time of the caller's own
 * files alone. */
int reach_plainly(int dirfd, const char *path, int flags);
/* The same with help. The flags are O_PATH, or ask for reading. */
int reach(int dirfd, const char *path, int flags);
/* One part of a path, as O_PATH. */
int reach_step(int dirfd, const char *name);
int reach_reopen(int fd, int flags);
