/* The faults that the kernel finds in a call's arguments before it looks at any path. */
#pragma once

#include "base/buf.h"
#include "warden/trap/call.h"

/* For flags that clash. -EINVAL or 0. */
int arguments_check_open(uint64_t flags);
/* Reads a structure that later kernels may extend; the caller says that it has `size` bytes. */
int arguments_read_extensible(const struct trapped_call *call, uint64_t address, uint64_t size,
                              void *ret, size_t known);

struct xattr_change {
    bool removes;
    int flags;
    struct buf value;
};
void xattr_change_free(struct xattr_change *change);
#define AUTO_XATTR_CHANGE CLEANUP(xattr_change_free)
/* Checks the name too. */
int arguments_read_xattr(const struct trapped_call *call, struct xattr_change *ret);

enum { ARGUMENTS_ASK_NOTHING = 1 };
/* The first fault, 0 for none, or ARGUMENTS_ASK_NOTHING if the call succeeds with no look at its
 * path. A flag that we do not know is a fault. */
int arguments_check(const struct trapped_call *call);
