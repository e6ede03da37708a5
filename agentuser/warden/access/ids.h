/* The warden's ids. It starts as root, and gives that up before it reads anything but its identity.
 *
 *     thread       real      effective, saved   groups
 *     the first    user      user               the user's   only waits
 *     the stand-in account   account            the agent's  see as_agent
 *     all others   account   user               the user's   files are reached as the user
 *
 * The real ids let them look at the agent's threads, and need no capability. If the user is root,
 * they keep root's power over files, and no other. */
#pragma once

#include "format/identity.h"

/* Takes these ids, applies the seccomp filter, and runs `work` on a new thread. Returns only if it
 * fails, with a message. */
int ids_drop(const struct identity *who, void *(*work)(void *unused));

/* Runs a job with exactly the agent's rights, and gives its result. That takes a thread of its own,
 * since a group can both allow and deny, and only root can change groups. */
int as_agent(int (*job)(void *data), void *data);

/* Until the end of the scope, files are reached as the account, but with the user's groups. */
#define AS_ACCOUNT                                                                                 \
    CLEANUP(leave_account) __attribute__((unused)) bool was_account_ = enter_account()
bool enter_account(void);
void leave_account(const bool *was);

/* Until the end of the scope, new files get this umask. All threads share it, so they take turns.
 */
#define WITH_UMASK(mask)                                                                           \
    CLEANUP(leave_umask) __attribute__((unused)) unsigned umask_ = enter_umask(mask)
unsigned enter_umask(unsigned mask);
void leave_umask(const unsigned *mask);
