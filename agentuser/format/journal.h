/* The journal: what a context did to files, as states rather than operations. The warden appends
 * to it while the context is live, and the user's commands (revert, redo, keep) otherwise.
 *
 * It lives in the context's store, with the saved versions:
 *     STORE/journal        sealed records, after a header
 *     STORE/saved/BLOB     a regular file's old content; BLOB is a number
 *     STORE/saved/BLOB.link  a hard link to an inode with names that the journal does not know
 *
 * Marks cut it into epochs. Nodes are as a plain run would have left them: the user owns the
 * agent's files, and no grant shows in a mode or an ACL. */
#pragma once

#include "base/node.h"
#include "base/record.h"

#define JOURNAL_FORMAT "agentuser-journal"
#define RECORD_NAME "context" /* beside it: see store/store.h */
#define JOURNAL_NAME "journal"
#define UNWATCHED_NAME "unwatched" /* an empty file, once a direct session has entered */
#define SAVED_NAME "saved"
#define LINK_SUFFIX ".link"
enum { JOURNAL_VERSION = 1 };

enum entry_kind {
    /* `flags` is a mark_kind, `path` its name (or empty). */
    ENTRY_MARK,
    /* What `path` held when a change to it was about to be tried, which may then have failed.
     * Written at the first try in each epoch, and again whenever the path no longer holds what the
     * last AFTER says: so a BEFORE that differs from that AFTER shows the user's hand. A new
     * hard link is a change of its source too, or a redo may not find that name. */
    ENTRY_BEFORE,
    /* What `path` held once a change was over. A later AFTER of the same inode under another name
     * outdates it. A BEFORE with no AFTER following means that the writer was killed. */
    ENTRY_AFTER,
    /* The content of the inode `node` is in `blob`. Written before that content is first changed
     * or loses a name in an epoch, unless the inode was made in that epoch; and again after the
     * user's hand. So a BEFORE's content is the next SAVED of its inode; if none follows, the inode
     * still has it, perhaps under another name. With blob 0, it was changed and not saved. */
    ENTRY_SAVED,
    /* A sweep found that the account owns `path`. With no traps this is all that is known. It
     * counts as an AFTER; and first, if the path has no entry yet, as a BEFORE of nothing, or with
     * ENTRY_EXISTED of a file of the user's of which nothing is known or saved. */
    ENTRY_FOUND,
    /* The user accepted all earlier changes to exactly this path. */
    ENTRY_KEEP,
    ENTRY_KINDS
};

enum entry_flag {
    ENTRY_PARENT = 1,  /* BEFORE: only a name in this directory is to change; no AFTER follows */
    ENTRY_OPEN = 2,    /* AFTER: still open for writing, so another AFTER is due */
    ENTRY_EXISTED = 4, /* FOUND */
    ENTRY_UNDO = 8,    /* a revert's or a redo's; with ENTRY_OPEN, a SAVED says it will write */
    ENTRY_EXEMPT = 16, /* SAVED, with blob 0: the profile's no-undo patterns cover the file */
    /* BEFORE, with no node: a later try, on a path that is as it was left. */
    ENTRY_AGAIN = 32,
    /* AFTER: of an inode that was changed through a descriptor whose name is gone. It says nothing
     * of `path`. */
    ENTRY_NAMELESS = 64,
    /* With ENTRY_UNDO. BEFORE and AFTER: git's state was taken back through this file, which does
     * not make it a change of the agent's. KEEP: it is left to git, which accepts nothing. */
    ENTRY_ASIDE = 128,
    ENTRY_FRESH = 256, /* a revert's AFTER: it has a new time in place of its own */
    /* FOUND, with ENTRY_NAMELESS: handing back an orphan's file moved its ctime from `blob` to
     * `time`. It says nothing else. */
    ENTRY_RETURNED = 512,
    /* With ENTRY_UNDO: the revert takes out only some lines, so the result holds others' work. */
    ENTRY_MERGED = 1024,
    /* A revert's FOUND, with ENTRY_NAMELESS: the text of `path` goes on at the path that `node` has
     * as its target. Without ENTRY_MERGED, someone else had moved it. It says nothing else. */
    ENTRY_MOVED = 2048,
};

enum mark_kind {
    MARK_START, /* a run or a resume */
    MARK_CHECKPOINT,
    MARK_END,    /* the account is gone */
    MARK_REVERT, /* the entries up to MARK_DONE are a revert's own */
    MARK_REDO,
    MARK_DONE,
    /* The user has sent a prompt, whose first words are its name. On disk it is a MARK_START with a
     * name, which an earlier release reads as a resume. */
    MARK_PROMPT,
};

struct entry {
    enum entry_kind kind;
    int64_t time; /* nanoseconds since 1970 */
    unsigned flags;
    const char *path; /* absolute and clean, but for a mark */
    struct node node; /* not for MARK and KEEP */
    /* SAVED: the blob. An AFTER with ENTRY_UNDO: the offset in the journal of the entry whose file
     * was put back, perhaps as a new inode; or 0. */
    int64_t blob;
};

/* Opens the store's journal for appending, making it if need be. A descriptor or -errno. */
int journal_open(int store_fd);
/* Appends an entry's record to `out`, for one write of whole records. A time of 0 means now. */
void journal_add(struct buf *out, const struct entry *entry);
/* Its pointers lead into the record's line. 0 or -EBADMSG. */
int journal_parse(const struct record *record, struct entry *ret);
