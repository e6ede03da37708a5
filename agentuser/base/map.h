/* A hash table from 64-bit keys to values of one size. Keys are hashes already (see hash_bytes).
 * Entries are never removed one by one. Start it with MAP_OF. */
#pragma once

#include "base/mem.h"

struct map {
    size_t value_size, count, capacity;
    uint64_t *keys;
    char *values;
};
#define MAP_OF(type) ((struct map){.value_size = sizeof(type)})

/* Pointers to values hold until the next map_put. */
void *map_get(const struct map *map, uint64_t key);
/* The key's value, zeroed if it is new. */
NEVER_NULL void *map_put(struct map *map, uint64_t key);
/* Empties it; it can be used again. */
void map_clear(struct map *map);

/* SipHash-1-3 under a key that is random per process, so that no agent can choose names that
 * collide. Pass an earlier result as `seed` to chain, else 0. Never store a result. */
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);
uint64_t hash_text(const char *text);
