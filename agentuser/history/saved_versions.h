/* The saved versions of a store. A blob may be gone, since a revert moves it back, or unfinished,
 * since its writer was killed, or damaged: so each is checked before use. These return -errno and
 * set no message. */
#pragma once

#include "history/dir_entry.h"
#include "history/version_index.h"

struct saved_versions {
    const struct version_index *index;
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
#define BLOB_ENTRY(versions, blob) ((struct dir_entry){(versions)->fd, (blob)->name})

int saved_versions_open(const char *store, const struct version_index *index, bool make,
                        struct saved_versions *ret);
/* Finds a sound blob with the bytes of `version`. */
bool saved_versions_find(const struct saved_versions *versions, const struct version *version,
                         struct blob *ret);
/* Opens its bytes among those kept of the agent's results, which is where those of a renamed file
 * are once someone else has changed it. -ENODATA if they are not there, or damaged. */
int saved_versions_open_kept(const struct saved_versions *versions, const struct version *version);
/* Whether it was passed over for its checksum. */
bool saved_versions_is_damaged(const struct version *version);
/* Whether a blob is the file itself, and can leave the store without a copy. */
bool saved_versions_release(const struct saved_versions *versions, const struct blob *blob);
/* Finds the hard link that is kept to a file that had other names. */
bool saved_versions_find_link(const struct saved_versions *versions, const struct inode *inode,
                              struct blob *ret);
/* Whether a blob shows that the file at `place` does not have the bytes of `version`. */
bool saved_versions_differs(const struct saved_versions *versions, const struct version *version,
                            struct dir_entry place);
/* Whether one shows that it has them. */
bool saved_versions_matches(const struct saved_versions *versions, const struct version *version,
                            struct dir_entry place);

/* Makes sure that there is a copy of `version`, which is at `place`; if need be, as `number`. */
int saved_versions_copy(const struct saved_versions *versions, const struct version *version,
                        struct dir_entry place, int64_t number);
/* Whether saved_versions_take has to copy what is at `place`, since it cannot move it. */
bool saved_versions_is_far(const struct saved_versions *versions, struct dir_entry place);
/* As saved_versions_copy, and removes that name. Of a file that is not regular, only a hard link is
 * kept. */
int saved_versions_take(const struct saved_versions *versions, const struct version *version,
                        struct dir_entry place, int64_t number);
/* Removes the hard links to a file, or all that was saved of it. */
void saved_versions_drop_links(const struct saved_versions *versions, const struct inode *inode);
void saved_versions_drop(const struct saved_versions *versions, const struct inode *inode);

/* Copy a regular file's bytes to a new one of mode 0600. A failure leaves none. */
int copy_fd_to_new(int source, struct dir_entry to);
int copy_to_new(struct dir_entry from, struct dir_entry to);
