/* Whose rights the helper's file access has. It changes only its file-system uid, which takes
 * root's power over files away and leaves the rest, and it holds for the calling thread alone. */
#pragma once

#include "base/mem.h"

#include <sys/types.h>

struct user {
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    size_t group_count;
    char *name, *home; /* from the user database; not known when a ledger is replayed */
};

/* The user who ran the helper, by its real ids. Fails with a message. */
int user_from_process(struct user *ret);
/* Takes on the user's groups, so that ACTING_AS(user->uid) has exactly the user's rights. */
int user_assume_groups(const struct user *user);
void user_free(struct user *user);

/* Until the end of the scope, files are reached as `uid`. */
#define ACTING_AS(uid) CLEANUP(act_as_before) __attribute__((unused)) uid_t acted_as_ = act_as(uid)
enum { ROOT = 0 };
/* Returns the uid acted as until now. Aborts if the kernel refuses. */
uid_t act_as(uid_t uid);
void act_as_before(const uid_t *uid);

/* Becomes the account for good, with these supplementary groups, no capability and no way to gain
 * one, and proves it. For a child process. */
int become_account(uid_t uid, const gid_t *groups, size_t group_count);
