#include "policy/gitindex.h"

#include <string.h>

enum { HEADER_SIZE = 12, STAT_SIZE = 40, FLAGS_SIZE = 2, EXTENDED = 0x40 };

static uint32_t number_at(const unsigned char *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/* Version 4 starts a name with how many bytes to take off the end of the one before. */
static size_t read_varint(const unsigned char *bytes, size_t size, size_t *at)
{
    size_t value = 0;
    while (*at < size && value < size) {
        unsigned char byte = bytes[(*at)++];
        value = value << 7 | (byte & 0x7f);
        if (byte < 0x80)
            return value;
        value++;
    }
    return SIZE_MAX;
}

bool gitindex_has(const struct buf *index, size_t hash_size, const char *name)
{
    const unsigned char *bytes = (const unsigned char *)index->data;
    if (index->size < HEADER_SIZE || memcmp(bytes, "DIRC", 4) != 0)
        return false;
    uint32_t version = number_at(bytes + 4), left = number_at(bytes + 8);
    AUTO_BUF struct buf path = {0};
    for (size_t start = HEADER_SIZE; version >= 2 && version <= 4 && left > 0; left--) {
        size_t at = start + STAT_SIZE + hash_size + FLAGS_SIZE;
        if (at >= index->size)
            return false;
        at += bytes[at - FLAGS_SIZE] & EXTENDED ? FLAGS_SIZE : 0;
        size_t drop = version == 4 ? read_varint(bytes, index->size, &at) : path.size;
        if (drop > path.size || at >= index->size)
            return false;
        size_t length = strnlen(index->data + at, index->size - at);
        buf_cut(&path, path.size - drop);
        buf_add(&path, bytes + at, length);
        int order = strcmp(path.data, name);
        if (order >= 0)
            return order == 0 && number_at(bytes + start + STAT_SIZE - 4) > 0;
        at += length + 1;
        start = version == 4 ? at : start + (at - start + 7) / 8 * 8;
    }
    return false;
}
