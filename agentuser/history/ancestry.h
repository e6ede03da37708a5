/* Which edits a file or directory went through, under its present name and its earlier ones. */
#pragma once

#include "history/edits.h"

struct step {
    const struct edits *edits;
    const struct edit *edit;
};

struct steps {
    struct step *item;
    size_t count;
};
void steps_free(struct steps *steps);
#define AUTO_STEPS CLEANUP(steps_free)

/* A path as it is now. */
struct present {
    char *path; /* clean, and with no symlink before its last part */
    struct file_state state;
    struct buf bytes, print; /* of a regular file, if its digest is known */
};
/* A path that holds nothing is no error. `follow` goes through a last symlink too. Fails with a
 * message; free it all the same. */
int present_read(const char *typed, bool follow, struct present *ret);
void present_free(struct present *present);
#define AUTO_PRESENT CLEANUP(present_free)

/* The edits that led to a file, oldest first. An agent's rename is in its edits. The user's is
 * found by the inode; failing that, by a file that is gone and had over half of the same lines. */
void ancestry_of_file(const struct past *past, const struct present *file, struct steps *ret);
/* Adds, in no order and perhaps twice, those of a file; and all at or below the path, and at the
 * earlier names of what is there. */
void ancestry_of_path(const struct past *past, const struct present *top, struct steps *out);
