/* Many small objects that are freed together. Zeroed, it is empty. */
#pragma once

#include "base/mem.h"

struct pool {
    char **blocks;
    size_t block_count;
    char *next;
    size_t room;
};

/* Zeroed, and aligned for pointers and 64-bit numbers. */
NEVER_NULL void *pool_take(struct pool *pool, size_t size);
/* A copy, followed by a NUL. */
NEVER_NULL char *pool_copy(struct pool *pool, const char *bytes, size_t size);
void pool_free(struct pool *pool);
