#include "base/map.h"

#include <string.h>
#include <sys/auxv.h>

/* Zero marks a free slot. */
static uint64_t stored(uint64_t key)
{
    return key ? key : 1;
}

static size_t find_slot(const struct map *map, uint64_t key)
{
    size_t slot = key & (map->capacity - 1);
    while (map->keys[slot] && map->keys[slot] != key)
        slot = (slot + 1) & (map->capacity - 1);
    return slot;
}

void *map_get(const struct map *map, uint64_t key)
{
    if (!map->capacity)
        return NULL;
    size_t slot = find_slot(map, stored(key));
    return map->keys[slot] ? map->values + slot * map->value_size : NULL;
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 64;
    map->keys = xcalloc(map->capacity, sizeof *map->keys);
    map->values = xcalloc(map->capacity, map->value_size);
    for (size_t i = 0; i < old.capacity; i++) {
        if (!old.keys[i])
            continue;
        size_t slot = find_slot(map, old.keys[i]);
        map->keys[slot] = old.keys[i];
        memcpy(map->values + slot * old.value_size, old.values + i * old.value_size,
               old.value_size);
    }
    free(old.keys);
    free(old.values);
}

void *map_put(struct map *map, uint64_t key)
{
    if (map->count >= map->capacity / 8 * 7)
        grow(map);
    size_t slot = find_slot(map, stored(key));
    map->count += !map->keys[slot];
    map->keys[slot] = stored(key);
    return map->values + slot * map->value_size;
}

void map_clear(struct map *map)
{
    free(map->keys);
    free(map->values);
    *map = (struct map){.value_size = map->value_size};
}

static uint64_t rotate(uint64_t word, int bits)
{
    return word << bits | word >> (64 - bits);
}

static inline void sip_round(uint64_t v[4])
{
    v[0] += v[1];
    v[2] += v[3];
    v[1] = rotate(v[1], 13) ^ v[0];
    v[3] = rotate(v[3], 16) ^ v[2];
    v[2] += v[1];
    v[0] = rotate(v[0], 32) + v[3];
    v[1] = rotate(v[1], 17) ^ v[2];
    v[3] = rotate(v[3], 21) ^ v[0];
    v[2] = rotate(v[2], 32);
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
    static _Thread_local const void *random;
    uint64_t key[2];
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel's 16 random bytes come this way. */
    random = random ? random : (const void *)getauxval(AT_RANDOM);
    memcpy(key, random, sizeof key);
    key[0] ^= seed;
    uint64_t v[4] = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                     key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573};
    for (size_t done = 0; done <= size; done += 8) {
        uint64_t word = 0;
        if (size - done >= 8) {
            memcpy(&word, (const char *)bytes + done, 8);
        } else {
            for (size_t i = done; i < size; i++)
                word |= (uint64_t)((const unsigned char *)bytes)[i] << 8 * (i - done);
            word |= (uint64_t)size << 56;
        }
        v[3] ^= word;
        sip_round(v);
        v[0] ^= word;
    }
    v[2] ^= 0xff;
    for (int i = 0; i < 3; i++)
        sip_round(v);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

uint64_t hash_text(const char *text)
{
    return hash_bytes(0, text, strlen(text));
}
