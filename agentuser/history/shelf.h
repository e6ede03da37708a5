/* The saved versions of a store. A blob may be gone, since a revert moves it back, or unfinished,
 * since its writer was killed, or damaged: so each is checked before use. These return -errno and
 * set no message. */
#pragma once

#include "history/census.h"
#include "history/place.h"

struct shelf {
    const struct census *census;
    const char *store;
    int fd;      /* negative if nothing was ever saved */
    bool verify; /* read each blob, and hold it against its checksum */
};

struct blob {
    int64_t number;
    char name[32];
    struct node node;
    bool original; /* the file itself, and no copy */
};
#define BLOB_PLACE(shelf, blob) ((struct place){(shelf)->fd, (blob)->name})

int shelf_open(const char *store, const struct census *census, bool make, struct shelf *ret);
/* Finds a sound blob with the bytes of `version`. */
bool shelf_find(const struct shelf *shelf, const struct version *version, struct blob *ret);
/* Opens its bytes among those kept of the agent's results, which is where those of a renamed file
 * are once someone else has changed it. -ENODATA if they are not there, or damaged. */
int shelf_open_kept(const struct shelf *shelf, const struct version *version);
/* Whether it was passed over for its checksum. */
bool shelf_is_damaged(const struct version *version);
/* Whether a blob is the file itself, and can leave the store without a copy. */
bool shelf_release(const struct shelf *shelf, const struct blob *blob);
/* Finds the hard link that is kept to a file that had other names. */
bool shelf_find_link(const struct shelf *shelf, const struct inode *inode, struct blob *ret);
/* Whether a blob shows that the file at `place` does not have the bytes of `version`. */
bool shelf_differs(const struct shelf *shelf, const struct version *version, struct place place);
/* Whether one shows that it has them. */
bool shelf_matches(const struct shelf *shelf, const struct version *version, struct place place);

/* Makes sure that there is a copy of `version`, which is at `place`; if need be, as `number`. */
int shelf_copy(const struct shelf *shelf, const struct version *version, struct place place,
               int64_t number);
/* Whether shelf_take has to copy what is at `place`, since it cannot move it. */
bool shelf_is_far(const struct shelf *shelf, struct place place);
/* As shelf_copy, and removes that name. Of a file that is not regular, only a hard link is kept. */
int shelf_take(const struct shelf *shelf, const struct version *version, struct place place,
               int64_t number);
/* Removes the hard links to a file, or all that was saved of it. */
void shelf_drop_links(const struct shelf *shelf, const struct inode *inode);
void shelf_drop(const struct shelf *shelf, const struct inode *inode);

/* Copy a regular file's bytes to a new one of mode 0600. A failure leaves none. */
int copy_fd_to_new(int source, struct place to);
int copy_to_new(struct place from, struct place to);
