#include "report/patch_binary.h"

#include "base/error.h"
#include "report/tool.h"
#include "survey/git.h"
#include "survey/gitconfig.h"

#include <string.h>

enum { BLOCK_BYTES = 65535, ADLER_MODULUS = 65521, LINE_BYTES = 52 };

enum binary_form patch_binary_form(const char *directory)
{
    AUTO_USER_DIRS struct user_dirs user = {0};
    AUTO_GIT_DIRS struct git_dirs repository = {0};
    CLEANUP(strings_free) struct strings settings = {0};
    if (user_dirs_find(&user) == 0 && git_find(&user, directory, &repository) &&
        repository.common_dir)
        gitconfig_read(&user, repository.common_dir, "config", repository.git_dir, &settings);
    const char *format = gitconfig_get(&settings, "extensions.objectformat");
    return format && strcasecmp(format, "sha256") == 0 ? BINARY_SHA256 : BINARY_SHA1;
}

static int add_object_id(struct buf *out, const struct side *side, enum binary_form form)
{
    char *program = form == BINARY_SHA256 ? "sha256sum" : "sha1sum";
    const size_t digits = form == BINARY_SHA256 ? 64 : 40;
    if (!side->mode) {
        buf_printf(out, "%0*d", (int)digits, 0);
        return 0;
    }
    AUTO_BUF struct buf object = {0};
    AUTO_BUF struct buf sum = {0};
    buf_printf(&object, "blob %zu%c", side->bytes.size, '\0');
    if (side->bytes.size)
        buf_add(&object, side->bytes.data, side->bytes.size);
    TRY(tool_run((char *[]){program, TOOL_FIRST, NULL}, &object, &(struct buf){0}, 0, &sum));
    if (sum.size < digits)
        return fail(EBADMSG, "%s gave no sum", program);
    buf_add(out, sum.data, digits);
    return 0;
}

/* A zlib stream of uncompressed blocks (RFC 1950 and 1951): every run would pay for loading zlib.
 */
static void add_stream(struct buf *out, const struct buf *bytes)
{
    uint32_t low = 1, high = 0;
    size_t done = 0;
    buf_text(out, "\x78\x01");
    do {
        const size_t size = bytes->size - done < BLOCK_BYTES ? bytes->size - done : BLOCK_BYTES;
        const uint8_t head[] = {done + size == bytes->size, size, size >> 8, ~size, ~size >> 8};
        buf_add(out, head, sizeof head);
        if (size)
            buf_add(out, bytes->data + done, size);
        for (const size_t end = done + size; done < end; done++) {
            low = (low + (uint8_t)bytes->data[done]) % ADLER_MODULUS;
            high = (high + low) % ADLER_MODULUS;
        }
    } while (done < bytes->size);
    buf_add(out, (uint8_t[]){high >> 8, high, low >> 8, low}, 4);
}

/* A letter for the number of bytes, then five digits of base 85 for each four. */
static void add_line(struct buf *out, const char *bytes, size_t size)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                 "!#$%&()*+-;<=>?@^_`{|}~";
    buf_add(out, &digits[9 + size], 1);
    for (size_t at = 0; at < size; at += 4) {
        uint32_t value = 0;
        char group[5];
        for (size_t i = at; i < at + 4; i++)
            value = value << 8 | (i < size ? (uint8_t)bytes[i] : 0);
        for (size_t i = sizeof group; i-- > 0; value /= 85)
            group[i] = digits[value % 85];
        buf_add(out, group, sizeof group);
    }
    buf_text(out, "\n");
}

static void add_literal(struct buf *out, const struct buf *bytes)
{
    AUTO_BUF struct buf stream = {0};
    add_stream(&stream, bytes);
    buf_printf(out, "literal %zu\n", bytes->size);
    for (size_t at = 0; at < stream.size; at += LINE_BYTES)
        add_line(out, stream.data + at,
                 stream.size - at < LINE_BYTES ? stream.size - at : LINE_BYTES);
    buf_text(out, "\n");
}

int patch_add_binary(const struct side *old, const struct side *new, enum binary_form form,
                     struct patch *patch)
{
    buf_text(&patch->head, "index ");
    TRY(add_object_id(&patch->head, old, form));
    buf_text(&patch->head, "..");
    TRY(add_object_id(&patch->head, new, form));
    buf_text(&patch->head, "\nGIT binary patch\n");
    add_literal(&patch->hunks, &new->bytes);
    add_literal(&patch->hunks, &old->bytes);
    return 0;
}
