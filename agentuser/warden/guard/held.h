/* The guarded files of which the agent has a copy of its own: see docs/guards.md. Hold the warden's
 * lock. All fail with a message. */
#pragma once

#include "guard/match.h"
#include "warden/look/locate.h"

enum { MOST_HELD = 1024 };

struct held_file {
    char *path;
    char *copy; /* its name among warden/guard/copies.h */
    enum guard role;
    struct snapshot base; /* the user's version, from which the agent's stems */
    struct snapshot mine; /* the agent's, as we last saw it */
    int64_t time;         /* when that last changed */
    uint64_t stamp;       /* of both files, when they were last weighed */
    uint64_t under;       /* the user's inode that the copy was mounted on */
    /* It has a mount of its own, and does not lie in a copied directory. Such a mount needs a name
     * to sit on, so where the user has no file an empty one stands in. Nor can it hide a name, so
     * while the agent has deleted the file, the user's is `removed`. */
    bool alone, removed;
    bool veiled; /* `base` and `mine` lack the credentials of the user's file: guard/veil.h */
};

struct held_files {
    struct held_file **item;
    size_t count;
    bool changed; /* since the list of those that wait was written */
};
extern struct held_files held_files;

void held_start(struct warden *warden);
struct held_file *held_find(const char *path);
/* Adds one in a copied directory, as if neither side had a file. NULL if there are too many. */
struct held_file *held_add(const char *path, const char *copy);
void held_forget(struct held_file *file);
bool held_waits(const struct held_file *file);

/* Finds the file, or begins to hold it alone, with no copy yet. */
int held_get(const char *path, enum guard role, struct held_file **ret);
/* Makes that the agent's version. */
int held_put(struct held_file *file, const struct snapshot *mine);
/* Reads the agent's version, which is the user's file while there is no copy. */
int held_read(const char *path, struct snapshot *ret);
/* The user's version; no stand-in, removal of ours or credential shows. -errno, with no message. */
int held_read_original(const struct held_file *file, struct snapshot *ret);
/* Mounts the copy of one that is alone, if the user's file is there and the agent sees that. */
int held_show(struct held_file *file);

/* The kernel is to rename a directory, and mounts go along. Call the second before the next use of
 * any of these files, to give them their new paths. */
void held_expect_move(const struct resolved_name *from, const char *to);
void held_follow_move(void);

/* Takes a file that the agent has made with no trap, if that is guarded. Returns whether it did. */
bool held_take_arrival(const struct resolved_name *spot);
/* What a file of that mode at the spot is to us. It `is_new` if its name was free until now. */
enum guard held_role(const struct resolved_name *spot, unsigned mode, bool is_new);
