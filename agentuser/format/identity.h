/* Whose a context is, and which ids it has. Root tells the warden these. */
#pragma once

#include "base/node.h"
#include "base/record.h"
#include "format/account.h"

enum { MAY_EXEC = 1, MAY_WRITE = 2, MAY_READ = 4, MAY_ALL = 7 };

struct user {
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    size_t group_count;
    char *name, *home, *shell; /* from the user database; not known when a ledger is replayed */
};
void user_free(struct user *user);

struct identity {
    struct account account;
    struct user owner;
    uid_t first_uid; /* of the account's range; 0 if the view's gids below it are not to be had */
    gid_t *view_groups; /* the agent's supplementary groups */
    size_t view_group_count;
};

void identity_write(const struct identity *who, struct buf *out);
/* Takes one of those records: 1, or 0 if it is of another kind, or -EBADMSG. */
int identity_read(const struct record *record, struct identity *who);

/* The account's line for /etc/passwd, with the user's shell. `spare` stands in for a home whose
 * name would break the line. To be freed. */
char *identity_passwd_line(const struct identity *who, const char *home, const char *spare);

/* In the view, the gid that stands for the user's group number `index`; 0 if it needs none. */
gid_t identity_stand_in(const struct identity *who, size_t index);
/* The user's group that `gid` stands for, else `gid`. */
gid_t identity_real_group(const struct identity *who, gid_t gid);
/* Whether lending could give the agent nothing outside the zone, and cost the file no mode bit. */
bool identity_can_lend(const struct identity *who, const struct node *node);
/* The MAY_ bits that the user has on a file. Act as the user. */
unsigned identity_user_may(const struct identity *who, int dirfd, const char *name,
                           const struct node *node);
/* While acting as the user: the type of a device that the user could open, with the user's rights
 * to it as the group's, and its number. Else 0. */
mode_t identity_user_device(const struct identity *who, const char *path, dev_t *ret);
