#include "history/pool.h"

#include <string.h>

enum { BLOCK_SIZE = 64 << 10, ALIGNMENT = 8 };

void *pool_take(struct pool *pool, size_t size)
{
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!pool->next || size > pool->room) {
        pool->room = size > BLOCK_SIZE ? size : BLOCK_SIZE;
        pool->next = xcalloc(1, pool->room);
        *PUSH(pool->blocks, pool->block_count) = pool->next;
    }
    void *memory = pool->next;
    pool->next += size;
    pool->room -= size;
    return memory;
}

char *pool_copy(struct pool *pool, const char *bytes, size_t size)
{
    return memcpy(pool_take(pool, size + 1), bytes, size);
}

void pool_free(struct pool *pool)
{
    for (size_t i = 0; i < pool->block_count; i++)
        free(pool->blocks[i]);
    free(pool->blocks);
    *pool = (struct pool){0};
}
