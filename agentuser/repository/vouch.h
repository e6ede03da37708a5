/* Finds, among the changes to guarded files that wait (guard/waiting.h), the versions that the
 * user's own history had before the context began. The warden, which runs no git, lets those
 * through. Whatever fails here only leaves a change waiting. */
#pragma once

#include "store/store.h"

/* Returns whether it vouched for any. */
bool vouch(const struct context *context);

/* A thread that does so whenever the list has changed. It may be NULL. */
struct voucher *vouch_follow(const struct context *context);
void vouch_stop(struct voucher **voucher);
