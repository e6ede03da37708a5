/* The calls that give or keep a setgid bit, which we make ourselves on a descriptor. */
#pragma once

#include "warden/trap/call.h"

/* For a chmod with the bit. The kernel must not see the call, whose path may lead to another file
 * by then. The bit is harmless on a directory. A file may keep it, if no more can run it than
 * before. */
int judge_setgid(struct trapped_call *call);
/* For a change of the access ACL. That takes a directory's setgid bit unless the caller is in its
 * group, and where ACL grants rule the account is in none of the user's. */
int judge_acl(struct trapped_call *call);
