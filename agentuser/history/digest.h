/* What a file's bytes are known by: XXH3-128 of its size, and of each block that is not all zeros
 * with its offset. So holes cost nothing, and a copy that fills them has the same digest. */
#pragma once

#include "base/mem.h"

/* Zeroed, it is not known. */
struct digest {
    uint64_t high, low;
};

struct digest_name {
    char text[33];
};

/* -errno, with no message. */
int digest_file(int fd, int64_t size, struct digest *ret);
struct digest digest_bytes(const char *bytes, size_t size);
struct digest_name digest_name(struct digest digest);

static inline bool digest_is_known(struct digest digest)
{
    return digest.high || digest.low;
}

/* One that is not known equals none. */
static inline bool digest_equals(struct digest a, struct digest b)
{
    return digest_is_known(a) && a.high == b.high && a.low == b.low;
}
