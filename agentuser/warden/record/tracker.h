/* Says what goes into the journal (warden/record/log.h), and keeps the old versions. It remembers
 * hashes only, of each path and inode that was touched. All calls act as the user. */
#pragma once

#include "warden/look/locate.h"
#include "warden/record/names.h"
#include "warden/record/versions.h"

enum tagging { TAG_LEAVE, TAG_SET, TAG_CLEAR };

void tracker_start(struct warden *warden);
/* Begins an epoch: all is noted and saved anew. */
void tracker_new_epoch(void);

/* These come before a change, and fail with a message; the change must then be refused. */
/* Notes what the spot holds, and with `name_changes` its directory too. */
int tracker_before(const struct resolved_name *spot, bool name_changes);
/* Notes a directory in which a name is to change, or in which `arrival` has been made. */
int tracker_parent(struct directory *directory, const struct node *arrival);
/* Keeps a regular file's content. If it only `loses_name`, a hard link may do. `aside` is as for
 * version_save. */
int tracker_save(const struct resolved_name *spot, bool loses_name, struct long_save *aside);
/* If the file lives on though it was saved by a hard link, makes that version a copy. */
int tracker_unshare(const struct node *node);
/* For a file that is to lose the last name by which the journal could find it, and has others:
 * keeps a hard link, so that a revert can join them again. That shows in their link count, so it is
 * dropped once the file is seen under a name. */
void tracker_keep_link(const struct resolved_name *spot);
void tracker_drop_link(const struct node *node);

/* For a file that is open for writing when an epoch ends. The first makes the copy before the mark,
 * and journals nothing; the second notes and saves the file after it. Both fail with a message. */
int tracker_save_ahead(const struct resolved_name *spot);
int tracker_carry_over(const struct resolved_name *spot);
/* Removes the copies that were made ahead and not carried over. */
void tracker_drop_ahead(void);

/* Notes what a path holds after a change; `node` has its `extra`. It was `created` by that change,
 * or is still `open` for writing. Paths that tracker_before has not seen are passed over. */
void tracker_after(const char *path, const struct node *node, bool created, bool open);
/* Whether an outcome was noted for that inode at `time` or later. */
bool tracker_heard_since(const struct node *node, int64_t time);
/* Until it is noted again, whatever happens to the file is the agent's doing. */
void tracker_expect_more(const struct node *node);
/* What is due to the tag when `node`, or with NULL a new file, comes to `path`. */
enum tagging tracker_tagging(const char *path, const struct node *node);
/* Does that. It needs no lock. */
void tracker_retag(int fd, const struct node *node, enum tagging tagging);
bool tracker_knows(const char *path);
/* Whether it was noted in this epoch, if only as a parent. */
bool tracker_has_noted(const char *path);
/* Says, and asks, that the context made this inode. */
void tracker_made(const struct node *node);
bool tracker_is_own(const struct node *node);

/* For a file that has lost the name through which it was opened, and may have others. */
bool tracker_knows_inode(const struct node *node);
void tracker_after_nameless(const struct node *node, bool open);
