/* What the fuzz targets share. Each runs in an empty directory of its own, and is built with
 * STATE_DIR and LOG_DIR below that. */
#pragma once

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/record.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHECK(property)                                                                            \
    do {                                                                                           \
        if (!(property)) {                                                                         \
            fprintf(stderr, "%s:%d: does not hold: %s\n", __FILE__, __LINE__, #property);          \
            fprintf(stderr, "the latest message: %s\n", failure());                                \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* The target. It may change `input`, which has no room to spare, so that ASan sees any overrun. */
static void fuzz(struct buf *input);

static inline struct buf copy_of(const void *bytes, size_t size)
{
    return (struct buf){xmemdup(bytes, size), size, size + 1};
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    AUTO_BUF struct buf input = copy_of(bytes, size);
    fuzz(&input);
    return 0;
}

static inline bool same_bytes(const struct buf *a, const struct buf *b)
{
    return a->size == b->size && (!a->size || memcmp(a->data, b->data, a->size) == 0);
}

static inline bool is_printable(const char *text)
{
    while ((unsigned char)*text >= ' ' && *text != 0x7f)
        text++;
    return !*text;
}

/* Makes its directories too. */
static inline void put_file(const char *path, const struct buf *text)
{
    AUTO_FREE char *copy = xstrdup(path);
    for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(copy, 0700);
    }
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    CHECK(write_all(fd, text->data, text->size) == 0);
}

/* The input's lines, up to its first NUL. */
static inline struct strings lines_of(const struct buf *input)
{
    struct strings lines = {0};
    AUTO_FREE char *copy = xstrdup(input->data);
    for (char *rest = copy; rest;)
        strings_add(&lines, strsep(&rest, "\n"));
    CHECK(lines.item);
    return lines;
}
#define AUTO_LINES CLEANUP(strings_free)
