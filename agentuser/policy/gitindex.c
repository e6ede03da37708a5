#include "policy/gitindex.h"

#include <string.h>

enum { HEADER_SIZE = 12, STAT_SIZE = 40, FLAGS_SIZE = 2, EXTENDED = 0x40, WORD_BITS = 64 };

struct bytes {
    const unsigned char *at;
    size_t size;
};

/* Goes through the entries of one file. */
struct entries {
    struct bytes file;
    size_t hash_size, next;
    uint32_t version, left;
    struct buf path;
    const unsigned char *hash;
};

static uint32_t number_at(const unsigned char *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/* Version 4 starts a name with how many bytes to take off the end of the one before. */
static size_t read_varint(struct bytes file, size_t *at)
{
    size_t value = 0;
    while (*at < file.size && value < file.size) {
        unsigned char byte = file.at[(*at)++];
        value = value << 7 | (byte & 0x7f);
        if (byte < 0x80)
            return value;
        value++;
    }
    return SIZE_MAX;
}

static struct entries entries_of(const struct buf *index, size_t hash_size)
{
    struct entries it = {.file = {(const unsigned char *)index->data, index->size},
                         .hash_size = hash_size,
                         .next = HEADER_SIZE};
    if (index->size >= HEADER_SIZE && memcmp(index->data, "DIRC", 4) == 0) {
        it.version = number_at(it.file.at + 4);
        it.left = number_at(it.file.at + 8);
    }
    return it;
}

static void entries_free(struct entries *it)
{
    buf_free(&it->path);
}
#define AUTO_ENTRIES CLEANUP(entries_free)

static bool next_entry(struct entries *it)
{
    const size_t start = it->next;
    size_t at = start + STAT_SIZE + it->hash_size + FLAGS_SIZE;
    if (!it->left || it->version < 2 || it->version > 4 || at >= it->file.size)
        return false;
    at += it->file.at[at - FLAGS_SIZE] & EXTENDED ? FLAGS_SIZE : 0;
    const size_t drop = it->version == 4 ? read_varint(it->file, &at) : it->path.size;
    if (drop > it->path.size || at >= it->file.size)
        return false;
    const size_t length = strnlen((const char *)it->file.at + at, it->file.size - at);
    buf_cut(&it->path, it->path.size - drop);
    buf_add(&it->path, it->file.at + at, length);
    at += length + 1;
    it->hash = it->file.at + start + STAT_SIZE;
    it->next = it->version == 4 ? at : start + (at - start + 7) / 8 * 8;
    it->left--;
    return true;
}

/* Stops at the entry of that name. `ret_place` counts those before it. */
static bool seek(struct entries *it, const char *name, size_t *ret_place)
{
    for (*ret_place = 0; next_entry(it); ++*ret_place)
        if (strcmp(it->path.data, name) >= 0)
            return strcmp(it->path.data, name) == 0;
    return false;
}

/* The size in an entry would not do: it is 0 until git has compared the file. */
static bool has_content(const struct entries *it)
{
    static const unsigned char empty_sha1[] = {0xe6, 0x9d, 0xe2, 0x9b, 0xb2, 0xd1, 0xd6, 0x43};
    static const unsigned char empty_sha256[] = {0x47, 0x3a, 0x0f, 0x4c, 0x3b, 0xe8, 0xa9, 0x36};
    return memcmp(it->hash, it->hash_size == 20 ? empty_sha1 : empty_sha256, 8) != 0;
}

/* The extension of a split index: the shared file's hash, and two bitmaps of that file's entries,
 * the deleted and the replaced. Empty if there is none. */
static struct bytes find_link(const struct buf *index, size_t hash_size)
{
    AUTO_ENTRIES struct entries it = entries_of(index, hash_size);
    while (next_entry(&it))
        continue;
    for (size_t at = it.next, size; it.version && !it.left && at + 8 <= it.file.size; at += size) {
        size = number_at(it.file.at + at + 4);
        at += 8;
        if (size > it.file.size - at)
            break;
        if (memcmp(it.file.at + at - 8, "link", 4) == 0 && size >= hash_size)
            return (struct bytes){it.file.at + at, size};
    }
    return (struct bytes){0};
}

static uint64_t word_at(const unsigned char *words, size_t place)
{
    return (uint64_t)number_at(words + 8 * place) << 32 | number_at(words + 8 * place + 4);
}

/* Takes an EWAH bitmap off the front of `rest`. Gives its bit at `place`, or -1 if it is damaged,
 * and adds the set bits before that to `before`. A word says how long a run of equal words is, and
 * how many plain ones follow. */
static int take_bit(struct bytes *rest, uint64_t place, uint64_t *before)
{
    if (rest->size < 12 || number_at(rest->at + 4) > (rest->size - 12) / 8)
        return rest->size ? -1 : 0;
    const size_t count = number_at(rest->at + 4);
    const unsigned char *words = rest->at + 8;
    *rest = (struct bytes){rest->at + 12 + 8 * count, rest->size - 12 - 8 * count};
    for (size_t i = 0; i < count;) {
        const uint64_t marker = word_at(words, i++), run = (marker >> 1 & UINT32_MAX) * WORD_BITS;
        *before += (marker & 1) * (place < run ? place : run);
        if (place < run)
            return (int)(marker & 1);
        place -= run;
        for (uint64_t plain = marker >> 33; plain && i < count; plain--, place -= WORD_BITS) {
            const uint64_t word = word_at(words, i++);
            const uint64_t lower = place < WORD_BITS ? word & ((UINT64_C(1) << place) - 1) : word;
            *before += (uint64_t)__builtin_popcountll(lower);
            if (place < WORD_BITS)
                return (int)(word >> place & 1);
        }
    }
    return 0;
}

char *gitindex_shared_name(const struct buf *index, size_t hash_size)
{
    static const unsigned char none[32];
    const struct bytes link = find_link(index, hash_size);
    if (!link.at || memcmp(link.at, none, hash_size) == 0)
        return NULL;
    struct buf name = {0};
    buf_text(&name, "sharedindex.");
    for (size_t i = 0; i < hash_size; i++)
        buf_printf(&name, "%02x", link.at[i]);
    return name.data;
}

bool gitindex_has(const struct buf *index, const struct buf *shared, size_t hash_size,
                  const char *name)
{
    size_t place;
    AUTO_ENTRIES struct entries own = entries_of(index, hash_size);
    if (seek(&own, name, &place))
        return has_content(&own);
    AUTO_ENTRIES struct entries base = entries_of(shared, hash_size);
    struct bytes link = seek(&base, name, &place) ? find_link(index, hash_size) : (struct bytes){0};
    if (!link.at)
        return false;
    link = (struct bytes){link.at + hash_size, link.size - hash_size};
    uint64_t deleted = 0, earlier = 0;
    const int replaced = take_bit(&link, place, &deleted) ? -1 : take_bit(&link, place, &earlier);
    if (replaced <= 0)
        return replaced == 0 && has_content(&base);
    /* The replacements come first, in order and with no names. */
    AUTO_ENTRIES struct entries newer = entries_of(index, hash_size);
    while (next_entry(&newer))
        if (earlier-- == 0)
            return has_content(&newer);
    return false;
}

void gitindex_list(const struct buf *index, size_t hash_size, struct map *ret)
{
    AUTO_ENTRIES struct entries it = entries_of(index, hash_size);
    while (next_entry(&it))
        if (has_content(&it))
            map_put(ret, hash_text(it.path.data));
}

void gitindex_list_all(const struct buf *index, size_t hash_size, struct map *ret)
{
    AUTO_ENTRIES struct entries it = entries_of(index, hash_size);
    while (next_entry(&it))
        map_put(ret, hash_text(it.path.data));
}
