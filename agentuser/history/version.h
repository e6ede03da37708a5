/* The states that files went through, and when two of them count as the same. No system calls. */
#pragma once

#include "base/node.h"
#include "history/digest.h"

/* What a name held at one time. */
struct version {
    struct node node;
    struct inode *inode;
    /* The first version known to have the same bytes. It stands for them. */
    const struct version *content;
    struct digest digest; /* of the bytes, in the version that stands for them */
    int64_t offset;       /* of its entry in the journal */
    const char *bytes;    /* of one that a merge has composed, which has no entry */
    bool fresh;           /* its time is a revert's, and stands for any */
};

/* A name that does not exist, and a file of the user's of which nothing is known. */
extern const struct version no_file, unknown_file;

struct saved {
    struct saved *next;
    const struct version *version;
    int64_t blob;
    enum { BLOB_UNREAD, BLOB_SOUND, BLOB_DAMAGED } verdict;
};

/* How the hand-back of an orphan's file moved its ctime. */
struct returning {
    int64_t from, to;
};

/* One file under all its names. A copy that a revert made of it is still the same file. */
struct inode {
    const struct version *latest;       /* as last seen */
    const struct version *left;         /* as the changes that count left it */
    const struct version *first, *base; /* as in struct track; NULL if the agent made it */
    const struct version *dated;        /* a directory, before any name in it changed */
    const struct version *relinked;     /* for a redo: as it was when the revert gave it a name */
    struct saved *saved;                /* the latest first */
    const struct returning *returned;   /* or NULL */
    struct track *origin;               /* the first path whose baseline it is */
    struct track *writer;               /* the path through which it was last changed */
    const struct track *last_name;      /* the same, past the scope's end too; or NULL */
    struct passage *passage;            /* its latest */
    struct change *stayer, *leavers;    /* the review's: which names hold it now */
    int64_t began;                      /* the time of its first entry */
    unsigned open_epoch : 31;           /* since then its bytes may change with no SAVED; or 0 */
    bool exempt : 1;                    /* a no-undo pattern kept a version from being saved */
    unsigned names;                     /* for any one pass to count in */
};

/* False only if they are known to lie in different subvolumes. */
bool same_volume(const struct node *a, const struct node *b);
/* Whether they are one inode on disk. */
bool same_inode(const struct node *a, const struct node *b);
/* Size and time of last change. */
bool same_stamp(const struct node *a, const struct node *b);
/* Type, mode, xattrs and target; not the tag. */
bool same_attributes(const struct node *a, const struct node *b);
/* Type, mode, stamp, xattrs and target; not the tag, nor a directory's stamp. */
bool same_state(const struct node *a, const struct node *b);
/* Whether its bytes are known to have that digest. */
bool has_digest(const struct version *version, struct digest digest);
/* Whether their bytes are known to be the same. */
bool same_content(const struct version *a, const struct version *b);
/* Type, mode, xattrs, and target or bytes; whatever their inodes and times. */
bool versions_are_alike(const struct version *a, const struct version *b);
/* Whether `later` is no work of its own: it is alike, or it is a new file of the same bytes. */
bool still_holds(const struct version *later, const struct version *version);
/* They are alike, and have the same time. */
bool same_version(const struct version *a, const struct version *b);
/* Finds one xattr of a node. */
bool find_xattr(const struct node *node, const char *name, struct xattr *ret);
/* Whether it has the tag of that context. */
bool has_tag(const struct node *node, const char *context);
