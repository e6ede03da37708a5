/* The helper's ids and capabilities. */
#pragma once

#include "base/acting.h"
#include "format/identity.h"

/* The user who ran the helper, by its real ids. Fails with a message. */
int user_from_process(struct user *ret);
/* Takes on the user's groups, so that ACTING_AS(user->uid) has exactly the user's rights. */
int user_assume_groups(const struct user *user);
/* Gives up for good each capability that a keeper does not use. Fails with a message. */
int capabilities_narrow(void);

/* Becomes the account for good, with these supplementary groups, no capability and no way to gain
 * one, and proves it. For a child process. */
int become_account(uid_t uid, const gid_t *groups, size_t group_count);
