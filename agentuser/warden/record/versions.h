/* Saved versions of files, in the user's store. They are made with the user's rights, and their
 * blocks together have the plan's limit. A blob is never written again, as it may have other names.
 * All fail with a message. */
#pragma once

#include "warden/look/locate.h"

/* The slow part of saving a large file, which needs no lock. */
enum { MOST_LONG_SAVES = 8 };
struct long_save {
    enum { SAVE_NONE, SAVE_DUE, SAVE_DONE } stage;
    struct node node;
    int from, to, earlier; /* the last is its latest copy, or -1 */
    int result;            /* 1 if that has the same bytes, 0 if `to` has, or -errno */
};
void long_save_run(struct long_save *save);
void long_save_free(struct long_save *save);

/* Saves the regular file at the spot. `blob` is an earlier copy of it or 0, and stays if that has
 * the same bytes. `linked` says whether a hard link would do, and then whether it was one. For a
 * large file it may fill in an unused `aside` and give -EINPROGRESS: run that, and call again. */
int version_save(const struct warden *warden, const struct resolved_name *spot, bool *linked,
                 int64_t *blob, struct long_save *aside);
/* Keeps a hard link to the spot's file beside `blob`, or with 0 under a new number. Gives that
 * number, or 0 if there can be no link, which is no failure. */
int64_t version_link(const struct warden *warden, const struct resolved_name *spot, int64_t blob);
void version_unlink(const struct warden *warden, int64_t blob);
/* Removes a blob that no entry names. */
void version_drop(const struct warden *warden, int64_t blob);
/* Turns a blob that is a hard link to the spot's file into a copy. */
int version_detach(const struct warden *warden, const struct node *file, int64_t blob);
/* If a version was saved since the last call, waits until it and the journal are on the disk, and
 * returns 1. */
int versions_sync(const struct warden *warden);
/* The user's commands may have changed the store: counts its size again when next needed. */
void versions_recount(void);
