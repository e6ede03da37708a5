/* The ledger, LEDGERS_DIR/UID: root's record of all that must be taken back from one account. Each
 * line is written before the change that it tells of, and synced too unless a sweep of a synced
 * tree could undo that change without it. While the file exists its uid is taken; the keeper holds
 * a lock on it, so an unlocked ledger is an orphan's. */
#pragma once

#include "base/map.h"
#include "base/node.h"
#include "format/account.h"
#include "root/ledger/rights.h"
#include "root/self/creds.h"

enum item_kind {
    ITEM_TREE,    /* a zone that may hold the account's files or copies of its entries */
    ITEM_GRANT,   /* a file that got an entry; `node` is its base, with the ACL as `extra` */
    ITEM_LENT,    /* a file that the account owns for now */
    ITEM_OWN,     /* a path that the context created earlier */
    ITEM_NAME,    /* a path of the user's in a write zone: what replaces it is not a new file */
    ITEM_SCRATCH, /* a shared temporary directory that the account can reach */
    ITEM_KINDS
};

struct item {
    enum item_kind kind;
    const char *path;
    unsigned flags; /* of the zone */
    struct node node;
    int64_t system; /* the file system's id; 0 if it does not outlive a restart */
    int handle_type;
    const char *handle; /* finds the file wherever it is moved; may be empty */
    size_t handle_size;
};

struct ledger {
    int fd;
    struct buf unwritten;
    bool unsynced, named_on_disk;
    struct map bases; /* of struct rights, by inode */
    struct map marks; /* of a bit per item_kind, by path */
};

/* All fail with a message. */

/* Makes and locks the ledger of account->uid. -EEXIST if the uid is taken. Hold LOCK_ACCOUNTS. */
int ledger_create(struct ledger *ret, const struct account *account, const struct user *owner,
                  const char *store, uid_t first_uid);
/* Opens the ledger of `uid` and reads whose it is; -ENOENT if there is none. If it is too damaged
 * to say, the account's record does; failing that, it has no context and belongs to root. Closing
 * any descriptor of a ledger drops this process's lock on it, so never open one twice. */
int ledger_open(uid_t uid, struct ledger *ret, struct account *ret_account);
bool ledger_exists(uid_t uid);
/* The process that holds its lock: 0 if none, -1 if it cannot be named from here. */
pid_t ledger_holder(const struct ledger *ledger);
/* Waits for the lock. -ENOENT if its holder removed the ledger. */
int ledger_lock(struct ledger *ledger);
int ledger_remove(struct ledger *ledger, uid_t uid);
void ledger_close(struct ledger *ledger);

/* Notes an item, with the handle of `fd` unless that is -1. ledger_commit must follow. */
void ledger_add(struct ledger *ledger, struct item item, int fd);
/* Writes what was added; `durably` waits for the disk. */
int ledger_commit(struct ledger *ledger, bool durably);

/* Fails once the agent's changes have made it as large as it may be. */
int ledger_check_room(const struct ledger *ledger);
const struct rights *ledger_base(const struct ledger *ledger, const struct node *node);
/* The tables of another context's ledger, good until the next call. */
NEVER_NULL const struct ledger *ledger_of_other(uid_t uid);
bool ledger_has(const struct ledger *ledger, enum item_kind kind, const char *path);
/* The `system` of an item on the file system of `fd`. */
int64_t system_id(int fd);

/* All that a ledger says. */
struct ledger_content {
    struct buf text; /* the items point into it */
    struct user owner;
    const char *store;
    struct item *items;
    uid_t first_uid;
    size_t count;
    size_t damaged_line; /* the first, or 0 */
};
/* Appends its bytes. */
int ledger_copy(const struct ledger *ledger, struct buf *out);
/* Reads it, and fills the ledger's own tables too. */
int ledger_read(struct ledger *ledger, struct ledger_content *ret);
void ledger_content_free(struct ledger_content *content);
