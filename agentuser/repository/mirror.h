/* The directory that git is run on: a config of ours, the repository's objects with those that a
 * revert would put back, and any version of each file that holds its state. All fail with a
 * message. */
#pragma once

#include "repository/repository.h"

/* Reads the files of the state, and shows each as it is. */
int mirror_open(struct repository *repository);
/* Its index in `stored`, to which it is added if it is new. */
size_t mirror_file(struct repository *repository, const char *name);
/* The file of that name in a checkout's directory, or NULL. Good until the next mirror_file. */
struct stored *mirror_find(const struct repository *repository, const char *directory,
                           const char *name);
/* Puts any other file in the mirror. */
int mirror_put(const struct repository *repository, const char *name, const struct buf *bytes);
/* Puts a version in the mirror, or with NULL the file as it was found. */
int mirror_show(struct repository *repository, struct stored *file, const struct version *version);
/* Shows each file as it was found. */
int mirror_reset(struct repository *repository);
/* Adds the refs and each checkout's HEAD and commit, as the mirror has them. */
int mirror_read(struct repository *repository, struct state *ret);
/* After git has changed refs in the mirror: marks the files that differ as `edited`. */
int mirror_compare(struct repository *repository);
/* Whether the real files are still as they were found. */
bool mirror_is_current(struct repository *repository);
/* Whether all that these objects need is there. With a checkout, what its index needs too. */
bool mirror_has_all(struct repository *repository, const struct buf *objects,
                    const struct checkout *checkout);
