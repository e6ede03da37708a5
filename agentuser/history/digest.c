#include "history/digest.h"

#include "base/error.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { BLOCK = 4096, CHUNK = 16 * BLOCK };

static struct digest chain(struct digest digest, int64_t offset, XXH128_hash_t block)
{
    const uint64_t words[] = {htole64(digest.high), htole64(digest.low), htole64(offset),
                              htole64(block.high64), htole64(block.low64)};
    const XXH128_hash_t next = XXH3_128bits(words, sizeof words);
    return (struct digest){next.high64, next.low64};
}

static struct digest add_blocks(struct digest digest, int64_t offset, const char *bytes,
                                size_t size)
{
    static const char zeros[BLOCK];
    for (size_t at = 0; at < size; at += BLOCK) {
        const size_t length = size - at < BLOCK ? size - at : BLOCK;
        if (memcmp(bytes + at, zeros, length) != 0)
            digest = chain(digest, offset + (int64_t)at, XXH3_128bits(bytes + at, length));
    }
    return digest;
}

static struct digest begin(int64_t size)
{
    return chain((struct digest){0}, size, (XXH128_hash_t){0});
}

struct digest digest_bytes(const char *bytes, size_t size)
{
    return add_blocks(begin((int64_t)size), 0, bytes, size);
}

int digest_file(int fd, int64_t size, struct digest *ret)
{
    char chunk[CHUNK];
    struct digest digest = begin(size);
    for (int64_t offset = 0; offset < size; offset += CHUNK) {
        const off_t data = size > CHUNK ? lseek(fd, offset, SEEK_DATA) : offset;
        if ((data < 0 && errno == ENXIO) || data >= size)
            break;
        if (data > offset)
            offset = data - data % BLOCK;
        const size_t length = size - offset < CHUNK ? (size_t)(size - offset) : CHUNK;
        const int got = or_errno(TEMP_FAILURE_RETRY(pread(fd, chunk, length, offset)));
        if (got != (int)length)
            return got < 0 ? got : -ESTALE;
        digest = add_blocks(digest, offset, chunk, length);
    }
    *ret = digest;
    return 0;
}

struct digest_name digest_name(struct digest digest)
{
    struct digest_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64 "%016" PRIx64, digest.high, digest.low);
    return name;
}
