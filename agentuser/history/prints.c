#include "history/prints.h"

#include "base/file.h"
#include "base/path.h"
#include "history/dir_entry.h"
#include "history/lines.h"
#include "history/sums.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#define PRINTS_NAME "prints"
#define PRINTS_FORMAT "agentuser-prints"
enum { PRINTS_VERSION = 1, PRINTS_BYTES = 256 << 20 };
/* Each character holds six bits, and needs no escape in a record. */
enum { FIRST_CHARACTER = '0', BITS = 6, MASK = 63 };

void print_of_text(const char *bytes, size_t size, struct buf *out)
{
    for (size_t at = 0; at < size;) {
        const char *line = bytes + at, *end = memchr(line, '\n', size - at);
        size_t length = end ? (size_t)(end - line) : size - at;
        at += length + 1;
        length -= length && line[length - 1] == '\r'; /* a new line end makes no new author */
        unsigned weight = 0;
        for (size_t i = 0; i < length && weight < FULL_WEIGHT; i++) {
            const unsigned byte = (unsigned char)line[i];
            weight += ((byte | 0x20) - 'a' < 26) | (byte - '0' < 10) | (byte > 0x7f);
        }
        uint64_t bits = XXH3_64bits(line, length) << BITS | weight;
        char *print = buf_reserve(out, PRINT_SIZE);
        for (size_t i = 0; i < PRINT_SIZE; i++, bits >>= BITS)
            print[i] = (char)(FIRST_CHARACTER + (bits & MASK));
        out->size += PRINT_SIZE;
    }
}

unsigned print_weight(const char *print)
{
    return (unsigned)(*print - FIRST_CHARACTER) & MASK;
}

static bool read_bytes(const char *store, const struct file_state *state, struct buf *out)
{
    if (state->type != S_IFREG || state->size > LARGEST_PRINTED)
        return false;
    if (sums_read_place(store, state->place, state->digest, state->size, out) == 0)
        return true;
    AUTO_FREE char *path = xprintf("%s/" SAVED_NAME "/%" PRId64, store, state->blob);
    AUTO_CLOSE int fd =
        state->blob ? dir_entry_open((struct dir_entry){AT_FDCWD, path}, O_RDONLY) : -1;
    return fd >= 0 && read_all(fd, LARGEST_PRINTED, out) == 0 &&
           digest_equals(digest_bytes(out->data, out->size), state->digest);
}

static bool read_prints(const char *store, struct buf *out)
{
    AUTO_FREE char *path = path_join(store, PRINTS_NAME);
    return read_file(AT_FDCWD, path, PRINTS_BYTES, out) == 0 && out->size;
}

/* Only the line that is wanted is decoded. */
static bool find_print(struct buf *prints, struct digest digest, struct buf *out)
{
    AUTO_FREE char *start =
        xprintf("\nprint %" PRId64 " %" PRId64 " ", (int64_t)digest.high, (int64_t)digest.low);
    struct record_reader reader = record_reader(prints, true);
    struct record record;
    const char *print;
    size_t size;
    if (record_header(&reader, PRINTS_FORMAT, PRINTS_VERSION) < 0)
        return false;
    reader.next[-1] = '\n';
    reader.next = memmem(prints->data, prints->size, start, strlen(start));
    if (!reader.next || record_next(&reader, &record) <= 0 ||
        record_get(&record, 2, "b", &print, &size) < 0 || size % PRINT_SIZE)
        return false;
    buf_add(out, print, size);
    return true;
}

bool print_of_state(const struct edits *edits, const struct file_state *state, struct buf *out)
{
    AUTO_BUF struct buf bytes = {0}, prints = {0};
    if (!digest_is_known(state->digest))
        return false;
    if (!state->size || read_bytes(edits->context->store, state, &bytes)) {
        print_of_text(bytes.data, bytes.size, out);
        return true;
    }
    return read_prints(edits->context->store, &prints) && find_print(&prints, state->digest, out);
}

static void add_print(const char *store, const struct file_state *state, struct map *done,
                      struct buf *out)
{
    AUTO_BUF struct buf bytes = {0}, print = {0};
    bool *is_done = map_put(done, hash_bytes(0, &state->digest, sizeof state->digest));
    if (*is_done || out->size > PRINTS_BYTES / 2 || !read_bytes(store, state, &bytes))
        return;
    *is_done = true;
    if (text_is_binary(bytes.data, bytes.size))
        return;
    print_of_text(bytes.data, bytes.size, &print);
    record_add(out, "print", "llb", state->digest.high, state->digest.low, print.data, print.size);
    record_seal(out);
}

void prints_preserve(const struct context *context)
{
    AUTO_EDITS struct edits edits = {0};
    AUTO_BUF struct buf text = {0};
    CLEANUP(map_clear) struct map done = MAP_OF(bool);
    if (edits_load(context, &edits) < 0)
        return;
    if (!read_prints(context->store, &text)) {
        buf_cut(&text, 0);
        record_add(&text, PRINTS_FORMAT, "i", PRINTS_VERSION);
        record_seal(&text);
    }
    const size_t known = text.size;
    for (size_t i = 0; i < edits.count; i++) {
        const struct edit *edit = &edits.item[i];
        /* Of bulk and of compiled code no copy is kept, and nobody asks who wrote it. */
        const bool wanted = edit->after.place != NOT_KEPT || edit->after.blob || edit->before.blob;
        if (!(edit->flags & EDIT_KEPT) || !edit->after.type || !wanted ||
            strstr(edits_name(&edits, edit->path), "/.git/"))
            continue;
        add_print(context->store, &edit->before, &done, &text);
        add_print(context->store, &edit->after, &done, &text);
    }
    if (text.size > known)
        (void)store_replace_file(context->store, PRINTS_NAME, &text);
}
